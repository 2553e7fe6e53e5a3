Description: Keel, in an agent account. Boundaries, the baseline guardrail, artifacts, the registry and a budget.

Resources:
  # With each change to it, raise aws.baseline_versions in platform.yaml by one.
  Guardrail:
    Type: AWS::Bedrock::Guardrail
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: keel-baseline
      BlockedInputMessaging: This question cannot be answered.
      BlockedOutputsMessaging: This answer cannot be given.
      ContentPolicyConfig:
        FiltersConfig:
          - {Type: PROMPT_ATTACK, InputStrength: HIGH, OutputStrength: NONE}
          - {Type: HATE, InputStrength: MEDIUM, OutputStrength: MEDIUM}
          - {Type: MISCONDUCT, InputStrength: MEDIUM, OutputStrength: MEDIUM}
          - {Type: SEXUAL, InputStrength: MEDIUM, OutputStrength: MEDIUM}
          - {Type: VIOLENCE, InputStrength: MEDIUM, OutputStrength: MEDIUM}
      SensitiveInformationPolicyConfig:
        PiiEntitiesConfig:
          - {Type: AWS_ACCESS_KEY, Action: ANONYMIZE}
          - {Type: AWS_SECRET_KEY, Action: ANONYMIZE}
          - {Type: CREDIT_DEBIT_CARD_NUMBER, Action: ANONYMIZE}
          - {Type: PASSWORD, Action: ANONYMIZE}

  # One for each number, in order, so that an account which joins later has the same numbers.
  GuardrailVersion<number>:
    Each: baseline_versions
    Type: AWS::Bedrock::GuardrailVersion
    DependsOn: [<earlier>]
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GuardrailIdentifier: {Ref: Guardrail}
      Description: Baseline <number>

  Artifacts:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: <artifact_bucket>
      BucketEncryption: <bucket_encryption>
      PublicAccessBlockConfiguration: <no_public_access>
      VersioningConfiguration: {Status: Enabled}
      LoggingConfiguration: {DestinationBucketName: {Ref: AccessLogs}, LogFilePrefix: artifacts/}

  ArtifactsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: Artifacts}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: RuntimesNameVersionsOfThese
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion]
            Resource: arn:aws:s3:::<artifact_bucket>/*
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: ["arn:aws:s3:::<artifact_bucket>", "arn:aws:s3:::<artifact_bucket>/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Registry:
    When: is_home
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: <registry_table>
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      AttributeDefinitions:
        - {AttributeName: agent, AttributeType: S}
        - {AttributeName: environment, AttributeType: S}
      KeySchema:
        - {AttributeName: agent, KeyType: HASH}
        - {AttributeName: environment, KeyType: RANGE}
      ResourcePolicy:
        When: other_accounts
        PolicyDocument:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: ["arn:aws:iam::<other_accounts>:root"]}
              Action: [dynamodb:PutItem, dynamodb:Query, dynamodb:Scan]
              Resource: <registry_arn>
              Condition:
                ArnLike:
                  aws:PrincipalArn:
                    - arn:aws:iam::<other_accounts>:role/keel-deploy-*
                    - arn:aws:iam::<other_accounts>:role/keel-operator

  Budget:
    Type: AWS::Budgets::Budget
    Properties:
      Budget:
        BudgetType: COST
        TimeUnit: MONTHLY
        BudgetLimit: {Amount: <monthly_budget>, Unit: USD}
      NotificationsWithSubscribers:
        - Notification: {NotificationType: ACTUAL, ComparisonOperator: GREATER_THAN, Threshold: 80}
          Subscribers:
            - {SubscriptionType: SNS, Address: {Ref: Alarms}}

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: keel-alarms

  AlarmEmail<id>:
    Each: alarm_emails
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: {Ref: Alarms}, Protocol: email, Endpoint: <address>}

  AlarmsPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [{Ref: Alarms}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: [budgets.amazonaws.com, cloudwatch.amazonaws.com]}
            Action: sns:Publish
            Resource: {Ref: Alarms}
            Condition:
              StringEquals: {aws:SourceAccount: <account>}

Outputs:
  GuardrailId:
    Value: {Fn::GetAtt: [Guardrail, GuardrailId]}
  GuardrailVersion:
    Value: {Fn::GetAtt: [GuardrailVersion<newest_baseline>, Version]}
  AlarmTopic:
    Value: {Ref: Alarms}
    Export: {Name: keel-alarms}
