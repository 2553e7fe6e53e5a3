Description: Keel, for <agent> in <environment>. Its runtime, its roles, and what it may reach.

# The deploy role may describe this stack alone, so its outputs repeat the subnets.
Metadata:
  cfn-lint: {config: {ignore_checks: [W6001]}}

# `runtimes` is the agent's own and, if it has write access, its executor. A runtime's id is its name and ten
# characters. Policies spell those as ??????????, since a * would take in DEFAULT and every other endpoint.
Resources:
  <part>Group:
    Each: runtimes
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupName: keel-<kind>-<stem>
      GroupDescription: What the <kind> of <agent> may reach in <environment>
      VpcId: {Fn::ImportValue: keel-vpc}
      Tags: &tags [{Key: keel:agent, Value: <agent>}]
      SecurityGroupEgress:
        - Each: gateways
          Description: <name>
          IpProtocol: tcp
          FromPort: <port>
          ToPort: <port>
          DestinationPrefixListId: {Fn::ImportValue: keel-endpoint-<id>}
        - Each: interfaces
          Description: <name>
          IpProtocol: tcp
          FromPort: <port>
          ToPort: <port>
          DestinationSecurityGroupId: {Fn::ImportValue: keel-endpoint-<id>}

  <part>Role:
    Each: runtimes
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-<kind>-<stem>
      Tags: *tags
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-agent-boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: bedrock-agentcore.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: <account>}
              ArnLike: {aws:SourceArn: "arn:aws:bedrock-agentcore:<region>:<account>:*"}
      ManagedPolicyArns: ["arn:aws:iam::<account>:policy/<managed_policies>"]
      Policies:
        # All that an executor has until a permit hands it the write role.
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogStreams, logs:PutLogEvents]
                Resource: arn:aws:logs:<region>:<account>:log-group:/aws/bedrock-agentcore/runtimes/<runtime_name>-*
              - {Effect: Allow, Action: logs:DescribeLogGroups, Resource: "*"}
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion]
                Resource: &code
                  - arn:aws:s3:::<artifact_bucket>/<artifact_prefix>*
                  - arn:aws:s3:::<artifact_bucket>/<placeholder_key>
        - When: is_agent
          PolicyName: reach
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - arn:aws:s3:::<evidence_bucket>/<agent>/runs/*
                  - arn:aws:s3:::<evidence_bucket>/<agent>/writes/proposals/*
              - When: read_tables
                Effect: Allow
                Action: [<table_reads>]
                Resource:
                  - arn:aws:dynamodb:<region>:<account>:table/<read_tables>
                  - arn:aws:dynamodb:<region>:<account>:table/<read_tables>/index/*
              - When: read_objects
                Effect: Allow
                Action: s3:GetObject
                Resource: ["arn:aws:s3:::<read_objects>"]
              - Each: read_buckets
                <<: &list-declared
                  Effect: Allow
                  Action: s3:ListBucket
                  Resource: arn:aws:s3:::<bucket>
                  Condition:
                    When: prefixes
                    StringLike: {s3:prefix: [<prefixes>]}
              # Secrets Manager ends a name with six characters of its own.
              - When: secrets
                Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: ["arn:aws:secretsmanager:<region>:<account>:secret:<secrets>-??????"]
              - When: reads_data
                Effect: Allow
                Action: kms:Decrypt
                Resource: arn:aws:kms:<region>:*:key/*
                Condition:
                  StringEquals: {kms:ViaService: [<data_services>]}

  # Nothing here changes after enrolment. Releases add versions, and only they move candidate and live.
  <part>:
    Each: runtimes
    When: in_service
    Type: AWS::BedrockAgentCore::Runtime
    Properties:
      AgentRuntimeName: <runtime_name>
      Description: Enrolled, with nothing released
      RoleArn: {Fn::GetAtt: [<part>Role, Arn]}
      ProtocolConfiguration: HTTP
      NetworkConfiguration:
        NetworkMode: VPC
        NetworkModeConfig:
          Subnets: &subnets [{Fn::ImportValue: keel-subnet-0}, {Fn::ImportValue: keel-subnet-1}]
          SecurityGroups: [{Fn::GetAtt: [<part>Group, GroupId]}]
      AgentRuntimeArtifact:
        CodeConfiguration:
          Code: {S3: {Bucket: <artifact_bucket>, Prefix: <placeholder_key>}}
          Runtime: PYTHON_3_12
          EntryPoint: [placeholder.py]

  # DEFAULT moves to each upload at once, before any golden is asked.
  <part>DefaultShut:
    Each: runtimes
    When: in_service
    Type: AWS::BedrockAgentCore::ResourcePolicy
    Properties:
      ResourceArn: {Fn::Sub: "${<part>.AgentRuntimeArn}/runtime-endpoint/DEFAULT"}
      Policy: {Fn::Sub: <default_refusal>}

  # The runtime's output. Not APPLICATION_LOGS, which would keep each question before it is masked.
  <part>Logs:
    Each: runtimes
    When: in_service
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      LogGroupName: {Fn::Sub: "/aws/bedrock-agentcore/runtimes/${<part>.AgentRuntimeId}-live"}
      RetentionInDays: 365

  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-deploy-<stem>
      Tags: *tags
      AssumeRolePolicyDocument: <default_branch_trust>
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-pipeline-boundary
      Policies:
        - Each: runtimes
          PolicyName: <kind>
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: bedrock-agentcore:UpdateAgentRuntime
                Resource: <runtime_arn>
                Condition:
                  ForAllValues:StringEquals:
                    bedrock-agentcore:subnets: *subnets
                    bedrock-agentcore:securityGroups: [{Fn::GetAtt: [<part>Group, GroupId]}]
                  # ForAllValues holds when there are none, which is PUBLIC mode.
                  "Null": {bedrock-agentcore:subnets: "false", bedrock-agentcore:securityGroups: "false"}
                  # A JWT authorizer would let callers in past IAM.
                  StringNotEquals: {bedrock-agentcore:RuntimeAuthorizerType: CUSTOM_JWT}
              - Effect: Allow
                Action: [<runtime_controls>]
                Resource: [<runtime_arn>, <runtime_arn>/runtime-endpoint/*]
              - Effect: Allow
                Action: bedrock-agentcore:DeleteWorkloadIdentity
                Resource:
                  - arn:aws:bedrock-agentcore:<region>:<account>:workload-identity-directory/default
                  - arn:aws:bedrock-agentcore:<region>:<account>:workload-identity-directory/default/workload-identity/<runtime_name>-*
              - Effect: Allow
                Action: iam:PassRole
                Resource: arn:aws:iam::<account>:role/keel-<kind>-<stem>
                Condition:
                  StringEquals: {iam:PassedToService: bedrock-agentcore.amazonaws.com}
        - PolicyName: release
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: bedrock-agentcore:InvokeAgentRuntime
                Resource: [<agent_arn>, <agent_arn>/runtime-endpoint/candidate]
              - {Effect: Allow, Action: [ec2:DescribeSecurityGroups, ec2:DescribeSubnets, ec2:DescribeVpcs], Resource: "*"}
              - {Effect: Allow, Action: iam:GetRolePolicy, Resource: "arn:aws:iam::<account>:role/keel-runtime-<stem>"}
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject]
                Resource: arn:aws:s3:::<artifact_bucket>/<artifact_prefix>*
              - Effect: Allow
                Action: [s3:ListBucket, s3:ListBucketVersions]
                Resource: arn:aws:s3:::<artifact_bucket>
                Condition:
                  StringLike: {s3:prefix: <artifact_prefix>*}
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:Query]
                Resource: <registry_arn>
                Condition:
                  ForAllValues:StringEquals: {dynamodb:LeadingKeys: [<agent>]}
                  "Null": {dynamodb:LeadingKeys: "false"}
              # The release key's own policy names this role; no other key's does.
              - Effect: Allow
                Action: [kms:GetPublicKey, kms:Sign]
                Resource: arn:aws:kms:<region>:<audit_account>:key/*
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: arn:aws:cloudformation:<region>:<account>:stack/<stack>/*

  WriteRole:
    When: writes
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-write-<stem>
      Tags: *tags
      # The least that IAM takes. Keel asks for 15 minutes.
      MaxSessionDuration: 3600
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-write-boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: "arn:aws:iam::<account>:role/keel-operator"}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: write
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - When: write_tables
                Effect: Allow
                Action: [<table_reads>, <table_writes>]
                Resource:
                  - arn:aws:dynamodb:<region>:<account>:table/<write_tables>
                  - arn:aws:dynamodb:<region>:<account>:table/<write_tables>/index/*
              - When: write_objects
                Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: ["arn:aws:s3:::<write_objects>"]
              - Each: write_buckets
                <<: *list-declared
              - Effect: Allow
                Action: [kms:Decrypt, kms:GenerateDataKey]
                Resource: arn:aws:kms:<region>:*:key/*
                Condition:
                  StringEquals: {kms:ViaService: [<data_services>]}
              - Sid: UselessOnALaptop
                Effect: Deny
                Action: [dynamodb:*, s3:*]
                Resource: "*"
                Condition:
                  StringNotEquals: {aws:SourceVpc: {Fn::ImportValue: keel-vpc}}

  Caller:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: keel-caller-<stem>
      Description: Attach this to whatever calls the agent.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Never InvokeAgentRuntime*: two of its six actions open a shell in the agent's machine.
          - Effect: Allow
            Action: bedrock-agentcore:InvokeAgentRuntime
            Resource: [<agent_arn>, <agent_arn>/runtime-endpoint/live]

Outputs:
  Agent: {Value: <agent>}
  Environment: {Value: <environment>}
  RepositoryId: {Value: <repository_id>}
  ReachDigest: {Value: <reach_digest>}
  DeployRoleArn: {Value: {Fn::GetAtt: [DeployRole, Arn]}}
  WriteRoleArn: {When: writes, Value: {Fn::GetAtt: [WriteRole, Arn]}}
  CallerPolicyArn: {Value: {Ref: Caller}}
  Subnets: {Value: {Fn::Join: [",", *subnets]}}
  <group_output>: {Each: runtimes, Value: {Fn::GetAtt: [<part>Group, GroupId]}}
  <part>RoleArn: {Each: runtimes, Value: {Fn::GetAtt: [<part>Role, Arn]}}
  <part>Id: {Each: runtimes, When: in_service, Value: {Fn::GetAtt: [<part>, AgentRuntimeId]}}
  <part>Arn: {Each: runtimes, When: in_service, Value: {Fn::GetAtt: [<part>, AgentRuntimeArn]}}
