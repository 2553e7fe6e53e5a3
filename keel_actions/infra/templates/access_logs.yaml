# Part of each stack that has a bucket: S3 logs access only to a bucket of the same account.
Resources:
  AccessLogs:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: <access_log_bucket>
      BucketEncryption: <bucket_encryption>
      PublicAccessBlockConfiguration: <no_public_access>
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, ExpirationInDays: <retention_days>, NoncurrentVersionExpiration: {NoncurrentDays: 1}}

  AccessLogsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: AccessLogs}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: logging.s3.amazonaws.com}
            Action: s3:PutObject
            Resource: arn:aws:s3:::<access_log_bucket>/*
            Condition:
              StringEquals: {aws:SourceAccount: <account>}
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: ["arn:aws:s3:::<access_log_bucket>", "arn:aws:s3:::<access_log_bucket>/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}
