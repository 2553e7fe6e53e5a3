# Part of the stack keel-account.
Resources:
  Models:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-models
      Description: Approved models behind an approved guardrail. One policy, so that an approval is one change.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Converse is no action of its own: these two cover it.
          - Effect: Allow
            Action: &invoke [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
            Resource: ["arn:aws:bedrock:<region>::foundation-model/<models>", <profile_arns>]
            Condition:
              StringEquals: &guarded {bedrock:GuardrailIdentifier: [<guardrail_versions>]}
          # A profile routes to other regions, and a global one to a model with no region.
          - When: profile_arns
            Effect: Allow
            Action: *invoke
            Resource:
              - arn:aws:bedrock:*::foundation-model/<models>
              - arn:aws:bedrock:::foundation-model/<global_models>
            Condition:
              StringEquals: *guarded
              ArnEquals: {bedrock:InferenceProfileArn: [<profile_arns>]}
          - &never-unguarded
            Effect: Deny
            Action: *invoke
            Resource: "*"
            Condition:
              StringNotEquals: *guarded
          - &apply-guardrail
            Effect: Allow
            Action: bedrock:ApplyGuardrail
            Resource: [<guardrail_arns>]

  # Each boundary lists what is allowed. A list of what is not would miss prefixes such as bedrock-mantle.
  AgentBoundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-agent-boundary
      Description: The most that a role which runs a team's code can be given. It holds no write to data.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - &call-models
            Effect: Allow
            Action: *invoke
            Resource:
              - arn:aws:bedrock:*::foundation-model/<models>
              - arn:aws:bedrock:::foundation-model/<global_models>
              - <profile_arns>
          - *never-unguarded
          - *apply-guardrail
          - Effect: Allow
            Action: [<table_reads>]
            Resource: arn:aws:dynamodb:<region>:<account>:table/*
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket]
            Resource: arn:aws:s3:::*
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: arn:aws:secretsmanager:<region>:<account>:secret:*
          - Effect: Allow
            Action: kms:Decrypt
            Resource: arn:aws:kms:<region>:*:key/*
            Condition: &through-data-services
              StringEquals: {kms:ViaService: [<data_services>]}
          - Effect: Allow
            Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogStreams, logs:PutLogEvents]
            Resource: arn:aws:logs:<region>:<account>:log-group:/aws/bedrock-agentcore/runtimes/*
          - Effect: Allow
            Action: logs:DescribeLogGroups
            Resource: "*"
          - Effect: Allow
            Action: s3:PutObject
            Resource:
              - arn:aws:s3:::<evidence_bucket>/${aws:PrincipalTag/keel:agent}/runs/*
              - arn:aws:s3:::<evidence_bucket>/${aws:PrincipalTag/keel:agent}/writes/proposals/*
          - Effect: Deny
            Action: [dynamodb:*, s3:Get*, s3:List*]
            Resource:
              - arn:aws:dynamodb:*:*:table/keel-*
              - arn:aws:s3:::keel-access-logs-*
              - arn:aws:s3:::keel-evidence-*
              - arn:aws:s3:::keel-logs-*

  WriteBoundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-write-boundary
      Description: The most that a permitted write can be given. Items and objects, never a table or a bucket.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [<table_reads>, <table_writes>]
            Resource: arn:aws:dynamodb:<region>:<account>:table/*
          - Effect: Allow
            Action: [s3:DeleteObject, s3:GetObject, s3:ListBucket, s3:PutObject]
            Resource: arn:aws:s3:::*
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource: arn:aws:kms:<region>:*:key/*
            Condition: *through-data-services
          - Effect: Deny
            Action: [dynamodb:*, s3:*]
            Resource: ["arn:aws:dynamodb:*:*:table/keel-*", "arn:aws:s3:::keel-*"]

  PipelineBoundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-pipeline-boundary
      Description: The most that an eval or a deploy role can be given. It cannot change IAM or lift a stop.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - *call-models
          - *never-unguarded
          - *apply-guardrail
          - Effect: Allow
            Action:
              - <runtime_controls>
              - bedrock-agentcore:InvokeAgentRuntime
              - bedrock-agentcore:UpdateAgentRuntime
            Resource: arn:aws:bedrock-agentcore:<region>:<account>:runtime/*
          - Effect: Allow
            Action: bedrock-agentcore:DeleteWorkloadIdentity
            Resource: arn:aws:bedrock-agentcore:<region>:<account>:workload-identity-directory/*
          - Effect: Allow
            Action: [ec2:DescribeSecurityGroups, ec2:DescribeSubnets, ec2:DescribeVpcs]
            Resource: "*"
          - Effect: Allow
            Action: [iam:GetRolePolicy, iam:PassRole]
            Resource: ["arn:aws:iam::<account>:role/keel-runtime-*", "arn:aws:iam::<account>:role/keel-executor-*"]
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket, s3:ListBucketVersions, s3:PutObject]
            Resource:
              - arn:aws:s3:::<artifact_bucket>
              - arn:aws:s3:::<artifact_bucket>/${aws:PrincipalTag/keel:agent}/*
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:Query]
            Resource: <registry_arn>
          - Effect: Allow
            Action: [kms:GetPublicKey, kms:Sign]
            Resource: arn:aws:kms:<region>:<audit_account>:key/*
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: arn:aws:cloudformation:<region>:<account>:stack/keel-agent-*/*

  Stopped:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-stopped
      Description: On an agent's write role for as long as the agent is stopped.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Deny, Action: "*", Resource: "*"}
