Description: Keel, in the audit account. Evidence and logs, where no agent account can change them.

Resources:
  Evidence:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: <evidence_bucket>
      BucketEncryption: <bucket_encryption>
      PublicAccessBlockConfiguration: <no_public_access>
      VersioningConfiguration: {Status: Enabled}
      LoggingConfiguration: {DestinationBucketName: {Ref: AccessLogs}, LogFilePrefix: evidence/}
      ObjectLockEnabled: true
      ObjectLockConfiguration:
        ObjectLockEnabled: Enabled
        Rule:
          DefaultRetention: {Mode: COMPLIANCE, Days: <retention_days>}

  EvidencePolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: {Ref: Evidence}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: AnAgentAddsItsOwnCallsAndProposals
            Effect: Allow
            Principal: {AWS: ["arn:aws:iam::<accounts>:root"]}
            Action: s3:PutObject
            Resource:
              - arn:aws:s3:::<evidence_bucket>/${aws:PrincipalTag/keel:agent}/runs/*
              - arn:aws:s3:::<evidence_bucket>/${aws:PrincipalTag/keel:agent}/writes/proposals/*
            Condition:
              ArnLike: {aws:PrincipalArn: ["arn:aws:iam::<accounts>:role/keel-runtime-*"]}
          - Sid: WriteOnce
            Effect: Deny
            Principal: "*"
            Action: s3:PutObject
            Resource: arn:aws:s3:::<evidence_bucket>/*
            Condition:
              "Null": {s3:if-none-match: "true"}
          # A delete marker would free the key for another record, even under a COMPLIANCE lock.
          - Sid: NeverDelete
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:PutLifecycleConfiguration]
            Resource: &evidence ["arn:aws:s3:::<evidence_bucket>", "arn:aws:s3:::<evidence_bucket>/*"]
          # A record under its writer's own key would be lost with that key.
          - Sid: NoKeysOfTheWriter
            Effect: Deny
            Principal: "*"
            Action: s3:PutObject
            Resource: arn:aws:s3:::<evidence_bucket>/*
            Condition:
              StringLike: {s3:x-amz-server-side-encryption: "aws:kms*"}
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: *evidence
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Logs:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: <log_bucket>
      BucketEncryption: <bucket_encryption>
      PublicAccessBlockConfiguration: <no_public_access>
      VersioningConfiguration: {Status: Enabled}
      LoggingConfiguration: {DestinationBucketName: {Ref: AccessLogs}, LogFilePrefix: logs/}
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, ExpirationInDays: <retention_days>, NoncurrentVersionExpiration: {NoncurrentDays: 30}}

  LogsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: Logs}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrailsFlowsAndQueries
            Effect: Allow
            Principal: {Service: [cloudtrail.amazonaws.com, delivery.logs.amazonaws.com]}
            Action: [s3:GetBucketAcl, s3:ListBucket, s3:PutObject]
            Resource: &logs ["arn:aws:s3:::<log_bucket>", "arn:aws:s3:::<log_bucket>/*"]
            Condition:
              StringEquals: {aws:SourceAccount: [<account>, <accounts>]}
          - Sid: NeverDelete
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion]
            Resource: arn:aws:s3:::<log_bucket>/*
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: *logs
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Trail:
    Type: AWS::CloudTrail::Trail
    DependsOn: LogsPolicy
    Properties:
      TrailName: keel
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true
      EnableLogFileValidation: true
      S3BucketName: {Ref: Logs}
      AdvancedEventSelectors:
        - FieldSelectors:
            - {Field: eventCategory, Equals: [Management]}
        - FieldSelectors:
            - {Field: eventCategory, Equals: [Data]}
            - {Field: resources.type, Equals: [AWS::S3::Object]}
            - {Field: resources.ARN, StartsWith: ["arn:aws:s3:::<evidence_bucket>/"]}
            - {Field: readOnly, Equals: ["false"]}

  OperatorKey:
    Type: AWS::KMS::Key
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Signs the records of stops, resumes, rollbacks and permits.
      KeySpec: ECC_NIST_P256
      KeyUsage: SIGN_VERIFY
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {AWS: "arn:aws:iam::<account>:root"}, Action: "kms:*", Resource: "*"}
          - Effect: Deny
            Principal: "*"
            Action: kms:Sign
            Resource: "*"
            Condition:
              ArnNotEquals: {aws:PrincipalArn: "arn:aws:iam::<account>:role/keel-operator"}

  OperatorAlias:
    Type: AWS::KMS::Alias
    Properties:
      AliasName: alias/keel/operator
      TargetKeyId: {Ref: OperatorKey}

  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-evidence-boundary
      Description: The most that a reader or a recorder can be given.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject]
            Resource: arn:aws:s3:::<evidence_bucket>/${aws:PrincipalTag/keel:agent}/*
          - Effect: Allow
            Action: [s3:ListBucket, s3:ListBucketVersions]
            Resource: arn:aws:s3:::<evidence_bucket>
          - Effect: Allow
            Action: [kms:GetPublicKey, kms:Sign]
            Resource: arn:aws:kms:<region>:<account>:key/*
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: arn:aws:cloudformation:<region>:<account>:stack/keel-evidence-*/*

Outputs:
  OperatorKeyArn:
    Value: {Fn::GetAtt: [OperatorKey, Arn]}
    Export: {Name: keel-operator-key}
