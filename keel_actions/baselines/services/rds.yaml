# An instance in a cluster takes its storage, backups and zones from the cluster.
items:
  - id: rds-public
    severity: critical
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: PubliclyAccessible
    checkov: CKV_AWS_17
    fails_when: PubliclyAccessible
    needs: no public address
    reason: The database could be reached from the internet.
    fix: Set PubliclyAccessible to false.
  - id: rds-default-network
    severity: high
    types: AWS::RDS::DBInstance
    reads: [PubliclyAccessible, DBSubnetGroupName, DBClusterIdentifier]
    any_value: [PubliclyAccessible, DBSubnetGroupName, DBClusterIdentifier]
    fails_when: PubliclyAccessible == `null` && !(DBSubnetGroupName || DBClusterIdentifier)
    needs: a subnet group, or PubliclyAccessible set
    reason: In the default VPC an instance is public unless it says otherwise.
    fix: Set DBSubnetGroupName, and PubliclyAccessible to false.
  - id: rds-embedded-credentials
    severity: critical
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: MasterUserPassword
    any_value: MasterUserPassword
    secret: true
    fails_when: literal(MasterUserPassword)
    needs: no password in the template
    reason: Whoever can read the stack or the repository has it.
    fix: Replace the password, and set ManageMasterUserPassword to true.
  - id: rds-encryption
    severity: high
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: [StorageEncrypted, DBClusterIdentifier, DBInstanceClass]
    any_value: &cluster [DBClusterIdentifier, DBInstanceClass]
    checkov: [CKV_AWS_16, CKV_AWS_96]
    # A cluster has a DBClusterIdentifier too, but no DBInstanceClass.
    unless: &member DBClusterIdentifier && DBInstanceClass
    needs: encrypted storage
    reason: The data and its snapshots could be read as they are.
    fix: Set StorageEncrypted to true.
  - id: rds-backups
    severity: high
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: [BackupRetentionPeriod, DBClusterIdentifier, DBInstanceClass, SourceDBInstanceIdentifier]
    any_value: [DBClusterIdentifier, DBInstanceClass, SourceDBInstanceIdentifier]
    fails_when: not_null(BackupRetentionPeriod, `1`) < `7`
    unless: (DBClusterIdentifier && DBInstanceClass) || SourceDBInstanceIdentifier
    needs: backups kept for seven days
    reason: Damage is often noticed days later.
    fix: Set BackupRetentionPeriod to 7 or more.
  - id: rds-zones
    severity: medium
    types: AWS::RDS::DBInstance
    reads: [MultiAZ, DBClusterIdentifier, DBInstanceClass]
    any_value: *cluster
    checkov: CKV_AWS_157
    unless: *member
    needs: a standby in a second zone
    reason: One zone's outage would stop the database.
    fix: Set MultiAZ to true.
  - id: rds-logs
    severity: medium
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: [EnableCloudwatchLogsExports, DBClusterIdentifier, DBInstanceClass]
    any_value: *cluster
    fails_when: "!EnableCloudwatchLogsExports"
    unless: *member
    needs: exported logs
    reason: Logs that stay on the instance go with it.
    fix: List the engine's logs in EnableCloudwatchLogsExports.
  - id: rds-deletion-protection
    severity: low
    types: [AWS::RDS::DBInstance, AWS::RDS::DBCluster]
    reads: [DeletionProtection, DBClusterIdentifier, DBInstanceClass]
    any_value: *cluster
    fails_when: DeletionProtection != `true`
    unless: *member
    needs: deletion protection
    reason: One wrong stack update could delete the database.
    fix: Set DeletionProtection to true.
