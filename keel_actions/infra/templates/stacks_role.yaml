# Part of the stack keel-access.
Resources:
  Stacks:
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-stacks
      Description: What CloudFormation acts as on agents' stacks. Each role that it makes has a boundary.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudformation.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: roles
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Each: bounded_roles
                Effect: Allow
                Action: [iam:CreateRole, iam:PutRolePolicy, iam:DeleteRolePolicy, iam:AttachRolePolicy, iam:DetachRolePolicy]
                Resource: ["arn:aws:iam::<account>:role/keel-<kinds>-*"]
                Condition:
                  ArnEquals: {iam:PermissionsBoundary: "arn:aws:iam::<account>:policy/<boundary>"}
              - Each: bounded_roles
                Effect: Allow
                Action:
                  - iam:DeleteRole
                  - iam:GetRole
                  - iam:GetRolePolicy
                  - iam:ListAttachedRolePolicies
                  - iam:ListRolePolicies
                  - iam:TagRole
                  - iam:UntagRole
                  - iam:UpdateAssumeRolePolicy
                  - iam:UpdateRole
                  - iam:UpdateRoleDescription
                Resource: ["arn:aws:iam::<account>:role/keel-<kinds>-*"]
        - When: is_audit
          PolicyName: keys
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [kms:CreateKey, kms:TagResource]
                Resource: "*"
                Condition:
                  "Null": {aws:RequestTag/keel:agent: "false"}
              - Effect: Allow
                Action: kms:ListAliases
                Resource: "*"
              - Effect: Allow
                Action:
                  - kms:CreateAlias
                  - kms:DeleteAlias
                  - kms:DescribeKey
                  - kms:GetKeyPolicy
                  - kms:GetKeyRotationStatus
                  - kms:ListResourceTags
                  - kms:PutKeyPolicy
                Resource: arn:aws:kms:<region>:<account>:key/*
                Condition:
                  "Null": {aws:ResourceTag/keel:agent: "false"}
              - Effect: Allow
                Action: [kms:CreateAlias, kms:DeleteAlias]
                Resource:
                  - arn:aws:kms:<region>:<account>:alias/keel/release/*
                  - arn:aws:kms:<region>:<account>:alias/keel/pr/*
        - When: hosts_agents
          PolicyName: runtimes
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Creation cannot be limited by name, which is why no deploy role has it.
              - Effect: Allow
                Action: [bedrock-agentcore:CreateAgentRuntime, bedrock-agentcore:UpdateAgentRuntime]
                Resource: "*"
                Condition:
                  "Null": {bedrock-agentcore:subnets: "false"}
              - Effect: Allow
                Action:
                  - bedrock-agentcore:CreateAgentRuntimeEndpoint
                  - bedrock-agentcore:CreateWorkloadIdentity
                  - bedrock-agentcore:DeleteAgentRuntime
                  - bedrock-agentcore:DeleteAgentRuntimeEndpoint
                  - bedrock-agentcore:DeleteWorkloadIdentity
                  - bedrock-agentcore:GetAgentRuntime
                  - bedrock-agentcore:GetAgentRuntimeEndpoint
                  - bedrock-agentcore:ListTagsForResource
                  - bedrock-agentcore:TagResource
                  - bedrock-agentcore:UntagResource
                  - bedrock-agentcore:UpdateAgentRuntimeEndpoint
                Resource:
                  - arn:aws:bedrock-agentcore:<region>:<account>:runtime/*
                  - arn:aws:bedrock-agentcore:<region>:<account>:workload-identity-directory/*
              # Not the runtime's own policy, which is the stop.
              - Effect: Allow
                Action:
                  - bedrock-agentcore:DeleteResourcePolicy
                  - bedrock-agentcore:GetResourcePolicy
                  - bedrock-agentcore:PutResourcePolicy
                Resource: arn:aws:bedrock-agentcore:<region>:<account>:runtime/*/runtime-endpoint/DEFAULT
              - Effect: Allow
                Action: iam:PassRole
                Resource: ["arn:aws:iam::<account>:role/keel-runtime-*", "arn:aws:iam::<account>:role/keel-executor-*"]
                Condition:
                  StringEquals: {iam:PassedToService: bedrock-agentcore.amazonaws.com}
              - Sid: FirstRuntimeOfTheAccount
                Effect: Allow
                Action: iam:CreateServiceLinkedRole
                Resource: arn:aws:iam::<account>:role/aws-service-role/*
                Condition:
                  StringEquals:
                    iam:AWSServiceName:
                      - network.bedrock-agentcore.amazonaws.com
                      - runtime-identity.bedrock-agentcore.amazonaws.com
              - Effect: Allow
                Action:
                  - iam:CreatePolicy
                  - iam:CreatePolicyVersion
                  - iam:DeletePolicy
                  - iam:DeletePolicyVersion
                  - iam:GetPolicy
                  - iam:GetPolicyVersion
                  - iam:ListEntitiesForPolicy
                  - iam:ListPolicyVersions
                Resource: arn:aws:iam::<account>:policy/keel-caller-*
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion]
                Resource: arn:aws:s3:::<artifact_bucket>/<placeholder_key>
              - Effect: Allow
                Action: [ec2:CreateSecurityGroup, ec2:CreateNetworkInterface, ec2:CreateTags]
                Resource: arn:aws:ec2:<region>:<account>:*/*
              - Effect: Allow
                Action: [ec2:AuthorizeSecurityGroupEgress, ec2:RevokeSecurityGroupEgress, ec2:DeleteSecurityGroup]
                Resource: arn:aws:ec2:<region>:<account>:security-group/*
                Condition:
                  "Null": {aws:ResourceTag/keel:agent: "false"}
              - Effect: Allow
                Action:
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcs
                  - logs:DescribeLogGroups
                Resource: "*"
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:ListTagsForResource, logs:PutRetentionPolicy, logs:TagResource]
                Resource: arn:aws:logs:<region>:<account>:log-group:/aws/bedrock-agentcore/runtimes/*
