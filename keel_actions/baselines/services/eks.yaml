items:
  - id: eks-public-endpoint
    severity: critical
    types: AWS::EKS::Cluster
    reads: [ResourcesVpcConfig.EndpointPublicAccess, ResourcesVpcConfig.PublicAccessCidrs]
    fails_when: ResourcesVpcConfig.EndpointPublicAccess != `false` && world(ResourcesVpcConfig.PublicAccessCidrs || '0.0.0.0/0')
    needs: an API that is closed to the internet
    reason: By default anyone can reach the cluster's API.
    fix: Set EndpointPublicAccess to false, or list narrow PublicAccessCidrs.
  - id: eks-open-ssh
    severity: critical
    types: AWS::EKS::Nodegroup
    reads: RemoteAccess
    any_value: RemoteAccess
    checkov: CKV_AWS_100
    fails_when: RemoteAccess.Ec2SshKey && !(RemoteAccess.SourceSecurityGroups)
    needs: SSH limited to named security groups
    reason: A key with no source groups opens port 22 to the internet.
    fix: Add SourceSecurityGroups, or remove RemoteAccess.
  - id: eks-secrets-encryption
    severity: medium
    types: AWS::EKS::Cluster
    reads: EncryptionConfig
    any_value: Provider
    checkov: CKV_AWS_58
    needs: secrets encrypted with your own key
    reason: You cannot audit or revoke the use of AWS's key.
    fix: Add EncryptionConfig for secrets, with a KeyArn.
  - id: eks-logging
    severity: medium
    types: AWS::EKS::Cluster
    reads: Logging
    fails_when: length(distinct(each(Logging.ClusterLogging.EnabledTypes)[?matches(Type, 'api|audit|authenticator')].Type)) < `3`
    needs: api, audit and authenticator logs
    reason: Nobody could tell who did what in the cluster.
    fix: List the three in Logging.ClusterLogging.EnabledTypes.
  - id: eks-access-entries
    severity: low
    types: AWS::EKS::Cluster
    reads: AccessConfig.AuthenticationMode
    fails_when: "!matches(AccessConfig.AuthenticationMode, 'API.*')"
    needs: access granted through the EKS API
    reason: Changes to the aws-auth ConfigMap leave no trace in CloudTrail.
    fix: Set AccessConfig.AuthenticationMode to API.
  - id: eks-node-zones
    severity: low
    types: AWS::EKS::Nodegroup
    reads: Subnets
    any_value: Subnets
    fails_when: length(each(Subnets)) < `2`
    needs: a list of at least two subnets
    reason: One zone's outage would stop every node.
    fix: List subnets of two zones in Subnets.
