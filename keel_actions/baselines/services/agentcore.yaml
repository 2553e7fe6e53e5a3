items:
  - id: agentcore-embedded-credentials
    severity: critical
    types:
      - AWS::BedrockAgentCore::Runtime
      - AWS::BedrockAgentCore::ApiKeyCredentialProvider
      - AWS::BedrockAgentCore::OAuth2CredentialProvider
    reads: &secrets [EnvironmentVariables, ApiKey, Oauth2ProviderConfigInput]
    any_value: *secrets
    secret: true
    fails_when: has_secret(@)
    needs: no credentials in the template
    reason: Whoever can read the stack or the repository has them.
    fix: Replace the credential, keep it in Secrets Manager, and pass its ARN.
  - id: agentcore-open-gateway
    severity: critical
    types: AWS::BedrockAgentCore::Gateway
    reads: AuthorizerType
    fails_when: AuthorizerType != 'AWS_IAM' && AuthorizerType != 'CUSTOM_JWT'
    needs: callers to be authorised
    reason: Anyone who has the address could call its tools.
    fix: Set AuthorizerType to AWS_IAM or CUSTOM_JWT.
  - id: agentcore-public-policy
    severity: critical
    types: AWS::BedrockAgentCore::ResourcePolicy
    reads: Policy
    fails_when: allows(@)[?public(@)]
    needs: a policy that names who is allowed
    reason: Any AWS account could call the agent.
    fix: Name the principals, or add a condition such as aws:PrincipalOrgID.
  - id: agentcore-jwt-audience
    severity: high
    types: [AWS::BedrockAgentCore::Runtime, AWS::BedrockAgentCore::Gateway]
    reads: AuthorizerConfiguration.CustomJWTAuthorizer
    any_value: CustomJWTAuthorizer
    fails_when: each(AuthorizerConfiguration.CustomJWTAuthorizer)[?!(AllowedAudience || AllowedClients)]
    needs: tokens limited to an audience or clients
    reason: A token that the provider issued for anything else would work.
    fix: Set AllowedAudience or AllowedClients.
  - id: agentcore-private-network
    severity: high
    types:
      - AWS::BedrockAgentCore::Runtime
      - AWS::BedrockAgentCore::BrowserCustom
      - AWS::BedrockAgentCore::CodeInterpreterCustom
    reads: NetworkConfiguration.NetworkMode
    fails_when: "!matches(NetworkConfiguration.NetworkMode, 'VPC|SANDBOX')"
    needs: a private network
    reason: In PUBLIC mode it can send data anywhere.
    fix: Set NetworkConfiguration.NetworkMode to VPC.
  - id: agentcore-runtime-logging
    severity: medium
    types: AWS::BedrockAgentCore::Runtime
    reads: AgentRuntimeName
    any_value: [AgentRuntimeName, LogGroupName]
    related:
      - {type: AWS::Logs::LogGroup, by: LogGroupName, within: true, reads: LogGroupName}
      - {type: AWS::Logs::DeliverySource, by: ResourceArn, reads: LogType}
    fails_when: "!(Related[?LogType == 'APPLICATION_LOGS' || matches(LogGroupName, '/aws/bedrock-agentcore/runtimes/.*')])"
    needs: a log group or a log delivery
    reason: Nobody could tell what the agent did.
    fix: >-
      Add an AWS::Logs::LogGroup named /aws/bedrock-agentcore/runtimes/${Runtime.AgentRuntimeId}-ENDPOINT,
      or an AWS::Logs::DeliverySource for its APPLICATION_LOGS.
  - id: agentcore-log-delivery
    severity: medium
    types: AWS::Logs::DeliverySource
    reads: Name
    any_value: Name
    related: {type: AWS::Logs::Delivery, by: DeliverySourceName, name: Name}
    fails_when: "!Related"
    needs: a delivery
    reason: A source alone sends its logs nowhere.
    fix: Add an AWS::Logs::Delivery whose DeliverySourceName refers to it.
  - id: agentcore-memory-encryption
    severity: medium
    types: AWS::BedrockAgentCore::Memory
    reads: EncryptionKeyArn
    any_value: EncryptionKeyArn
    fails_when: "!EncryptionKeyArn"
    needs: encryption with your own key
    reason: Memory holds what users said, and you cannot audit or revoke the use of AWS's key.
    fix: Set EncryptionKeyArn.
  - id: agentcore-gateway-debug
    severity: low
    types: AWS::BedrockAgentCore::Gateway
    reads: ExceptionLevel
    fails_when: ExceptionLevel == 'DEBUG'
    needs: plain error messages
    reason: Debug messages show callers its targets and permissions.
    fix: Remove ExceptionLevel.
  - id: agentcore-browser-recording
    severity: low
    types: AWS::BedrockAgentCore::BrowserCustom
    reads: RecordingConfig.Enabled
    fails_when: RecordingConfig.Enabled != `true`
    needs: recording
    reason: Nobody could tell what the agent did in the browser.
    fix: Set RecordingConfig.Enabled to true, with an S3Location.
