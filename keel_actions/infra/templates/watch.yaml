Description: Keel, in an agent account. The trail, the alarms on refusals, and the stop that they can set off.

Resources:
  TrailGroup:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {LogGroupName: <trail_log_group>, RetentionInDays: 365}

  TrailDelivery:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: cloudtrail.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: arn:aws:logs:<region>:<account>:log-group:<trail_log_group>:*

  Trail:
    Type: AWS::CloudTrail::Trail
    Properties:
      TrailName: keel
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true
      EnableLogFileValidation: true
      S3BucketName: <log_bucket>
      CloudWatchLogsLogGroupArn: {Fn::GetAtt: [TrailGroup, Arn]}
      CloudWatchLogsRoleArn: {Fn::GetAtt: [TrailDelivery, Arn]}
      AdvancedEventSelectors:
        - FieldSelectors:
            - {Field: eventCategory, Equals: [Management]}
        # A refused read or write of an object or an item is a data event, which no trail has by default.
        - FieldSelectors:
            - {Field: eventCategory, Equals: [Data]}
            - {Field: resources.type, Equals: [AWS::S3::Object]}
            - &agents-roles
              Field: userIdentity.arn
              StartsWith: ["arn:aws:sts::<account>:assumed-role/keel-<watched_roles>-"]
        - FieldSelectors:
            - {Field: eventCategory, Equals: [Data]}
            - {Field: resources.type, Equals: [AWS::DynamoDB::Table]}
            - *agents-roles

  RefusedCalls:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: {Ref: TrailGroup}
      FilterPattern: &refused-call >-
        { ($.errorCode = "AccessDenied*" || $.errorCode = "*UnauthorizedOperation")
        && ($.userIdentity.sessionContext.sessionIssuer.userName = "keel-runtime-*"
        || $.userIdentity.sessionContext.sessionIssuer.userName = "keel-executor-*") }
      MetricTransformations: [{MetricNamespace: Keel, MetricName: RefusedCalls, MetricValue: "1"}]

  RejectedFlows:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: <flow_log_group>
      FilterPattern: &rejected-flow '[interface, direction = "egress", action = "REJECT", ...]'
      MetricTransformations: [{MetricNamespace: Keel, MetricName: RejectedFlows, MetricValue: "1"}]

  BlockedNames:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: <dns_log_group>
      FilterPattern: '{ $.firewall_rule_action = "BLOCK" }'
      MetricTransformations: [{MetricNamespace: Keel, MetricName: BlockedNames, MetricValue: "1"}]

  <metric>Alarm:
    Each: alarms
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: keel-<metric>
      AlarmDescription: An agent tried what it may not. The log group <group> says which, and what.
      Namespace: Keel
      MetricName: <metric>
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::ImportValue: keel-alarms}]

  # An alarm cannot say which agent it means, so the function that stops one reads the same log lines.
  StopperRole:
    When: stops
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-stopper
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: stop
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [bedrock-agentcore:GetResourcePolicy, bedrock-agentcore:PutResourcePolicy]
                Resource: arn:aws:bedrock-agentcore:<region>:<account>:runtime/*
              - Effect: Allow
                Action: [iam:GetRolePolicy, iam:PutRolePolicy]
                Resource: arn:aws:iam::<account>:role/keel-runtime-*
              - Effect: Allow
                Action: iam:AttachRolePolicy
                Resource: arn:aws:iam::<account>:role/keel-write-*
                Condition:
                  ArnEquals: {iam:PolicyARN: "arn:aws:iam::<account>:policy/keel-stopped"}
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: arn:aws:cloudformation:<region>:<account>:stack/keel-agent-*/*
              - {Effect: Allow, Action: ec2:DescribeNetworkInterfaces, Resource: "*"}
              - {Effect: Allow, Action: sns:Publish, Resource: {Fn::ImportValue: keel-alarms}}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: arn:aws:logs:<region>:<account>:log-group:/keel/stopper:*

  StopperGroup:
    When: stops
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {LogGroupName: /keel/stopper, RetentionInDays: 365}

  Stopper:
    When: stops
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.on_refusal
      Role: {Fn::GetAtt: [StopperRole, Arn]}
      Timeout: 60
      ReservedConcurrentExecutions: 2
      LoggingConfig: {LogGroup: {Ref: StopperGroup}}
      # A stop that fails is heard of too.
      DeadLetterConfig: {TargetArn: {Fn::ImportValue: keel-alarms}}
      Environment:
        Variables: {TOPIC: {Fn::ImportValue: keel-alarms}}
      Code: {ZipFile: <stopper_source>}

  StopperPermission:
    When: stops
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: Stopper}
      Action: lambda:InvokeFunction
      Principal: logs.amazonaws.com
      SourceAccount: <account>
      SourceArn: arn:aws:logs:<region>:<account>:log-group:/keel/*

  StopOnRefusedCall:
    When: stops
    Type: AWS::Logs::SubscriptionFilter
    DependsOn: StopperPermission
    Properties:
      LogGroupName: {Ref: TrailGroup}
      FilterPattern: *refused-call
      DestinationArn: {Fn::GetAtt: [Stopper, Arn]}

  StopOnRejectedFlow:
    When: stops
    Type: AWS::Logs::SubscriptionFilter
    DependsOn: StopperPermission
    Properties:
      LogGroupName: <flow_log_group>
      FilterPattern: *rejected-flow
      DestinationArn: {Fn::GetAtt: [Stopper, Arn]}
