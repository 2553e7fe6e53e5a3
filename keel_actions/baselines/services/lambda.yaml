items:
  - id: lambda-embedded-credentials
    severity: critical
    types: AWS::Lambda::Function
    reads: [Environment, Code.ZipFile]
    any_value: [Environment, Code]
    secret: true
    # Checkov's own check takes any 40 characters for a key, a table's name too, and misses passwords.
    fails_when: has_secret(@)
    needs: no credentials in its environment or code
    reason: Whoever can describe the function or read the repository has them.
    fix: Replace the credential, keep it in Secrets Manager, and pass its ARN.
  - id: lambda-public-url
    severity: critical
    types: AWS::Lambda::Url
    reads: AuthType
    checkov: CKV_AWS_258
    needs: authentication
    reason: Anyone who has the address could call the function.
    fix: Set AuthType to AWS_IAM.
  - id: lambda-public-permission
    severity: critical
    types: AWS::Lambda::Permission
    reads: [Principal, PrincipalOrgID, SourceAccount, SourceArn]
    any_value: [PrincipalOrgID, SourceAccount]
    fails_when: Principal == '*' && !matches([PrincipalOrgID, SourceAccount, SourceArn], '[^*].*')
    needs: a named principal
    reason: Any AWS account could call the function.
    fix: Name the principal, or add PrincipalOrgID.
  - id: lambda-permission-source
    severity: high
    types: AWS::Lambda::Permission
    reads: [Principal, SourceAccount, SourceArn]
    any_value: [SourceAccount, SourceArn]
    checkov: CKV_AWS_364
    unless: "!matches(Principal, '.*amazonaws.*|.*URLSuffix.*')"
    fails_when: "!(SourceAccount || SourceArn)"
    needs: a source for the service that it trusts
    reason: Another account's bucket or topic could call the function.
    fix: Add SourceArn or SourceAccount.
  - id: lambda-runtime
    severity: high
    types: AWS::Lambda::Function
    reads: Runtime
    checkov: CKV_AWS_363
    needs: a supported runtime
    reason: A deprecated runtime gets no security patches.
    fix: Move to a current Runtime.
  - id: lambda-logging
    severity: medium
    types: AWS::Lambda::Function
    reads: LoggingConfig
    any_value: LoggingConfig
    fails_when: "!LoggingConfig"
    needs: declared logging
    reason: The log group that Lambda makes by itself has no owner and no retention.
    fix: Add LoggingConfig with a LogGroup.
  - id: lambda-concurrency
    severity: low
    types: AWS::Lambda::Function
    reads: ReservedConcurrentExecutions
    any_value: ReservedConcurrentExecutions
    checkov: CKV_AWS_115
    needs: a concurrency limit
    reason: A looping caller could use up the whole account's.
    fix: Set ReservedConcurrentExecutions.
