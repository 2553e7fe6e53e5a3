Description: Keel, in every account. Who gets in, and what the platform's own roles may do.

Resources:
  GitHub:
    When: oidc_resources
    Type: AWS::IAM::OIDCProvider
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [<audience>]

  Operator:
    Type: AWS::IAM::Role
    DependsOn: [<oidc_resources>]
    Properties:
      RoleName: keel-operator
      Description: Stops, resumes, rolls back and runs permits. It cannot deploy new code.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - When: operators
            Sid: People
            Effect: Allow
            Principal: {AWS: ["arn:aws:iam::<operator_accounts>:root"]}
            Action: sts:AssumeRole
            Condition:
              ArnLike: {aws:PrincipalArn: [<operators>]}
          - When: platform_repository_id
            Sid: PlatformWorkflows
            Effect: Allow
            Principal: {Federated: <oidc_provider>}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals: &platform-repository
                token.actions.githubusercontent.com:aud: <audience>
                token.actions.githubusercontent.com:repository_id: <platform_repository_id>
                token.actions.githubusercontent.com:ref: <platform_ref>
              StringLike:
                token.actions.githubusercontent.com:job_workflow_ref: <platform_repository>/.github/workflows/*@<platform_ref>
                token.actions.githubusercontent.com:sub: ["<platform_subjects>:ref:<platform_ref>"]
      Policies:
        - PolicyName: see
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: arn:aws:cloudformation:<region>:<account>:stack/keel-*/*
        - When: is_audit
          PolicyName: record
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket, s3:ListBucketVersions]
                Resource: ["arn:aws:s3:::<evidence_bucket>", "arn:aws:s3:::<evidence_bucket>/*"]
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - arn:aws:s3:::<evidence_bucket>/*/release/chain/*
                  - arn:aws:s3:::<evidence_bucket>/*/release/records/*
                  - arn:aws:s3:::<evidence_bucket>/*/runs/*
                  - arn:aws:s3:::<evidence_bucket>/*/writes/*
              # Each key's own policy says who signs with it.
              - Effect: Allow
                Action: [kms:GetPublicKey, kms:Sign]
                Resource: arn:aws:kms:<region>:<account>:key/*
                Condition:
                  ForAnyValue:StringLike: {kms:ResourceAliases: alias/keel/*}
        - When: hosts_agents
          PolicyName: operate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: RollBackStopAndResume
                Effect: Allow
                Action:
                  - bedrock-agentcore:GetAgentRuntime
                  - bedrock-agentcore:GetAgentRuntimeEndpoint
                  - bedrock-agentcore:CreateAgentRuntimeEndpoint
                  - bedrock-agentcore:UpdateAgentRuntimeEndpoint
                  - bedrock-agentcore:GetResourcePolicy
                  - bedrock-agentcore:PutResourcePolicy
                  - bedrock-agentcore:DeleteResourcePolicy
                  - bedrock-agentcore:InvokeAgentRuntime
                Resource: arn:aws:bedrock-agentcore:<region>:<account>:runtime/*
              - Sid: AskLiveOnly
                Effect: Deny
                Action: bedrock-agentcore:InvokeAgentRuntime
                Resource:
                  - arn:aws:bedrock-agentcore:<region>:<account>:runtime/*/runtime-endpoint/DEFAULT
                  - arn:aws:bedrock-agentcore:<region>:<account>:runtime/*/runtime-endpoint/candidate
              - Sid: CutOffRunningWork
                Effect: Allow
                Action: [iam:GetRolePolicy, iam:PutRolePolicy, iam:DeleteRolePolicy]
                Resource: arn:aws:iam::<account>:role/keel-runtime-*
              - Sid: CutOffRunningWrites
                Effect: Allow
                Action: [iam:AttachRolePolicy, iam:DetachRolePolicy]
                Resource: arn:aws:iam::<account>:role/keel-write-*
                Condition:
                  ArnEquals: {iam:PolicyARN: "arn:aws:iam::<account>:policy/keel-stopped"}
              - Sid: RunPermits
                Effect: Allow
                Action: sts:AssumeRole
                Resource: arn:aws:iam::<account>:role/keel-write-*
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket, s3:ListBucketVersions]
                Resource: ["arn:aws:s3:::<artifact_bucket>", "arn:aws:s3:::<artifact_bucket>/*"]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:Query, dynamodb:Scan]
                Resource: <registry_arn>
              - Sid: ReadRefusals
                Effect: Allow
                Action: logs:FilterLogEvents
                Resource: arn:aws:logs:<region>:<account>:log-group:/keel/*
              - Effect: Allow
                Action: ec2:DescribeNetworkInterfaces
                Resource: "*"

  Platform:
    When: platform_repository_id
    Type: AWS::IAM::Role
    DependsOn: Operator
    Properties:
      RoleName: keel-platform
      Description: The fleet workflow, which applies agents' stacks and no other.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Federated: <oidc_provider>}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                <<: *platform-repository
                token.actions.githubusercontent.com:job_workflow_ref: <platform_repository>/<fleet_workflow>@<platform_ref>
              StringLike:
                token.actions.githubusercontent.com:sub: ["<platform_subjects>:ref:<platform_ref>"]
      Policies:
        - PolicyName: apply
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: cloudformation:CreateChangeSet
                Resource: &agents-stacks
                  - arn:aws:cloudformation:<region>:<account>:stack/keel-agent-*/*
                  - arn:aws:cloudformation:<region>:<account>:stack/keel-eval-*/*
                  - arn:aws:cloudformation:<region>:<account>:stack/keel-evidence-*/*
                Condition:
                  StringEquals: {cloudformation:RoleArn: "arn:aws:iam::<account>:role/keel-stacks"}
              - Effect: Allow
                Action:
                  - cloudformation:DeleteChangeSet
                  - cloudformation:DescribeChangeSet
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStacks
                  - cloudformation:ExecuteChangeSet
                Resource: *agents-stacks
              - When: hosts_agents
                Sid: ModelsNearTheirEnd
                Effect: Allow
                Action: bedrock:GetFoundationModel
                Resource: arn:aws:bedrock:*::foundation-model/*
              - Effect: Allow
                Action: iam:PassRole
                Resource: arn:aws:iam::<account>:role/keel-stacks
                Condition:
                  StringEquals: {iam:PassedToService: cloudformation.amazonaws.com}
