Description: Keel, for <agent>, in the audit account. Its signing keys, and who reads and adds to its records.

# A verifier may describe this stack alone, so its outputs repeat the operator key.
Metadata:
  cfn-lint: {config: {ignore_checks: [W6001]}}

Resources:
  ReleaseKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Signs the bundles and the release envelopes of <agent>.
      KeySpec: ECC_NIST_P256
      KeyUsage: SIGN_VERIFY
      Tags: &tags [{Key: keel:agent, Value: <agent>}]
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - &this-account {Effect: Allow, Principal: {AWS: "arn:aws:iam::<account>:root"}, Action: "kms:*", Resource: "*"}
          - When: deploy_roles
            Effect: Allow
            Principal: {AWS: ["arn:aws:iam::<deploy_accounts>:root"]}
            Action: [kms:GetPublicKey, kms:Sign]
            Resource: "*"
            Condition:
              ArnEquals: {aws:PrincipalArn: [<deploy_roles>]}
          - Effect: Deny
            Principal: "*"
            Action: kms:Sign
            Resource: "*"
            Condition:
              When: deploy_roles
              ArnNotEquals: {aws:PrincipalArn: [<deploy_roles>]}

  ReleaseAlias:
    Type: AWS::KMS::Alias
    Properties: {AliasName: alias/keel/release/<agent>, TargetKeyId: {Ref: ReleaseKey}}

  # Any branch can sign with this one, so no verifier takes it for a bundle or a release.
  PullRequestKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Signs the pull-request envelopes of <agent>.
      KeySpec: ECC_NIST_P256
      KeyUsage: SIGN_VERIFY
      Tags: *tags
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - *this-account
          - Effect: Deny
            Principal: "*"
            Action: kms:Sign
            Resource: "*"
            Condition:
              ArnNotEquals: {aws:PrincipalArn: "arn:aws:iam::<account>:role/keel-reader-<agent>"}

  PullRequestAlias:
    Type: AWS::KMS::Alias
    Properties: {AliasName: alias/keel/pr/<agent>, TargetKeyId: {Ref: PullRequestKey}}

  Reader:
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-reader-<agent>
      Tags: *tags
      AssumeRolePolicyDocument: <any_ref_trust>
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-evidence-boundary
      Policies:
        - &read
          PolicyName: read
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion]
                Resource:
                  - arn:aws:s3:::<evidence_bucket>/<agent>/release/*
                  - arn:aws:s3:::<evidence_bucket>/<agent>/pr/*
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: arn:aws:s3:::<evidence_bucket>
                Condition:
                  StringLike: {s3:prefix: <agent>/*}
              - Effect: Allow
                Action: kms:GetPublicKey
                Resource:
                  - {Fn::GetAtt: [ReleaseKey, Arn]}
                  - {Fn::GetAtt: [PullRequestKey, Arn]}
                  - {Fn::ImportValue: keel-operator-key}
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: arn:aws:cloudformation:<region>:<account>:stack/<stack>/*
        - PolicyName: add
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: s3:PutObject, Resource: "arn:aws:s3:::<evidence_bucket>/<agent>/pr/*"}
              - {Effect: Allow, Action: kms:Sign, Resource: {Fn::GetAtt: [PullRequestKey, Arn]}}

  Recorder:
    When: deploy_roles
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-recorder-<agent>
      Tags: *tags
      AssumeRolePolicyDocument: <default_branch_trust>
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-evidence-boundary
      Policies:
        - *read
        - PolicyName: add
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: s3:PutObject, Resource: "arn:aws:s3:::<evidence_bucket>/<agent>/release/*"}

Outputs:
  Agent: {Value: <agent>}
  RepositoryId: {Value: <repository_id>}
  DefaultBranch: {Value: <default_branch>}
  Environments: {Value: <environments>}
  SecurityHolder: {Value: <security_holder>}
  SigningKeyArn: {Value: {Fn::GetAtt: [ReleaseKey, Arn]}}
  PullRequestKeyArn: {Value: {Fn::GetAtt: [PullRequestKey, Arn]}}
  OperatorKeyArn: {Value: {Fn::ImportValue: keel-operator-key}}
