Description: Keel - the relay from the App's webhook to the fleet workflow. It never holds the App's key.
Resources:
  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: keel-relay/webhook
      Description: Give this to the App as its webhook secret.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  TokenSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: keel-relay/token
      Description: Put here a token that has Actions write access to the platform repository, and nothing else.
      GenerateSecretString: {ExcludePunctuation: true}

  Group:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {LogGroupName: /keel/relay, RetentionInDays: 365}

  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-relay
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: relay
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: arn:aws:secretsmanager:<region>:<account>:secret:keel-relay/*
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: arn:aws:logs:<region>:<account>:log-group:/keel/relay:*

  Relay:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.on_webhook
      Role: {Fn::GetAtt: [Role, Arn]}
      Timeout: 10
      MemorySize: 512
      ReservedConcurrentExecutions: 5
      LoggingConfig: {LogGroup: {Ref: Group}}
      Environment:
        Variables:
          PLATFORM: <platform_repository>
          BRANCH: <platform_branch>
          DISPATCH_URL: <dispatch_url>
          WEBHOOK_SECRET: {Ref: WebhookSecret}
          TOKEN_SECRET: {Ref: TokenSecret}
      Code: {ZipFile: <relay_source>}

  # GitHub cannot sign for IAM, so anyone may call, and the function checks the webhook's signature.
  Url:
    Type: AWS::Lambda::Url
    Properties: {TargetFunctionArn: {Fn::GetAtt: [Relay, Arn]}, AuthType: NONE}

  UrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: Relay}
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  InvokePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: Relay}
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

Outputs:
  WebhookUrl: {Value: {Fn::GetAtt: [Url, FunctionUrl]}}
