items:
  - id: s3-public-acl
    severity: critical
    types: AWS::S3::Bucket
    reads: AccessControl
    checkov: [CKV_AWS_20, CKV_AWS_57]
    fails_when: AccessControl == 'AuthenticatedRead'
    needs: no public ACL
    reason: Anyone could list or change its objects.
    fix: Remove AccessControl, and grant access in a policy.
  - id: s3-public-policy
    severity: critical
    types: [AWS::S3::BucketPolicy, AWS::S3::AccessPoint]
    reads: [PolicyDocument, Policy]
    fails_when: allows(@)[?public(@)]
    needs: a policy that names who is allowed
    reason: A wildcard principal is everyone on the internet.
    fix: Name the principals, or add a condition such as aws:PrincipalOrgID.
  - id: s3-public-access
    severity: critical
    types: AWS::S3::Bucket
    reads: PublicAccessBlockConfiguration
    checkov: [CKV_AWS_53, CKV_AWS_54, CKV_AWS_55, CKV_AWS_56]
    # S3 turns all four on for a bucket that says nothing.
    unless: PublicAccessBlockConfiguration == `null`
    needs: all four public access blocks left on
    reason: With one off, a single ACL or policy makes it public.
    fix: Set BlockPublicAcls, BlockPublicPolicy, IgnorePublicAcls and RestrictPublicBuckets to true.
  - id: s3-encryption
    severity: medium
    types: AWS::S3::Bucket
    reads: BucketEncryption.ServerSideEncryptionConfiguration.ServerSideEncryptionByDefault.SSEAlgorithm
    fails_when: "!(BucketEncryption.ServerSideEncryptionConfiguration[].ServerSideEncryptionByDefault.SSEAlgorithm)"
    needs: declared encryption
    reason: Which key guards the data should be a reviewed choice.
    fix: Add BucketEncryption, with SSEAlgorithm aws:kms or AES256.
  - id: s3-tls-only
    severity: low
    types: AWS::S3::Bucket
    reads: BucketName
    any_value: [BucketName, Resource, Principal]
    related: {type: AWS::S3::BucketPolicy, by: Bucket, name: BucketName, reads: PolicyDocument}
    fails_when: >-
      !(Related[].statements(@)[] | [?Effect == 'Deny' && matches(Action, '(s3:)?\*')
      && matches([Principal, Principal.AWS], '\*') && matches(Condition.Bool."aws:SecureTransport", 'false')])
    needs: a policy that denies plain HTTP
    reason: Objects could cross the network unencrypted.
    fix: Add a bucket policy that denies s3:* to everyone when aws:SecureTransport is false.
  - id: s3-versioning
    severity: medium
    types: AWS::S3::Bucket
    reads: VersioningConfiguration
    checkov: CKV_AWS_21
    needs: versioning
    reason: An overwritten or deleted object is gone for good.
    fix: Set VersioningConfiguration.Status to Enabled.
  - id: s3-access-logs
    severity: low
    types: AWS::S3::Bucket
    reads: [LoggingConfiguration, BucketName]
    any_value: [LoggingConfiguration, BucketName]
    related: {type: AWS::S3::Bucket, by: LoggingConfiguration.DestinationBucketName, name: BucketName}
    checkov: CKV_AWS_18
    unless: Related
    needs: access logs
    reason: Nobody could tell who read an object.
    fix: Add LoggingConfiguration with a DestinationBucketName.
