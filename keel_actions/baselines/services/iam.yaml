items:
  - id: iam-wildcard-admin
    severity: critical
    types: &holders
      - AWS::IAM::Role
      - AWS::IAM::User
      - AWS::IAM::Group
      - AWS::IAM::Policy
      - AWS::IAM::ManagedPolicy
      - AWS::IAM::RolePolicy
      - AWS::IAM::UserPolicy
      - AWS::IAM::GroupPolicy
    reads: &documents [PolicyDocument, Policies.PolicyDocument]
    # Checkov's own checks miss managed policies, *:* and NotAction.
    fails_when: allows(@)[?NotAction || matches(Action, '[*?]+(:[*?]+)?|iam:[*?]+')]
    needs: no grant of every action, or of all of IAM
    reason: Whoever holds it administers the account.
    fix: List the actions that it uses, under Action.
  - id: iam-admin-policy
    severity: critical
    types: [AWS::IAM::Role, AWS::IAM::User, AWS::IAM::Group]
    reads: ManagedPolicyArns
    fails_when: matches(ManagedPolicyArns, '.*:aws:policy/(AdministratorAccess|PowerUserAccess|IAMFullAccess)')
    needs: none of AWS's administrator policies
    reason: Whoever holds it administers the account.
    fix: Attach a policy that lists the actions that it uses.
  - id: iam-public-trust
    severity: critical
    types: AWS::IAM::Role
    reads: AssumeRolePolicyDocument
    # Checkov's own check reads neither conditions nor a bare "*".
    fails_when: allows(@)[?public(@)]
    needs: a trust policy that names who may assume it
    reason: Any AWS account could assume the role.
    fix: Name the principals, or add a condition such as aws:PrincipalOrgID.
  - id: iam-open-federation
    severity: critical
    types: AWS::IAM::Role
    reads: AssumeRolePolicyDocument
    fails_when: allows(@)[?matches(Action, 'sts:(AssumeRoleWithWebIdentity|.*\*)') && Principal.Federated && !narrowed(@)]
    needs: a condition on whose web identity it trusts
    reason: Any customer of the provider, such as any GitHub repository, could assume the role.
    fix: Add a condition on the token's sub or repository_id.
  - id: iam-embedded-credentials
    severity: critical
    types: AWS::IAM::User
    reads: LoginProfile.Password
    any_value: Password
    secret: true
    fails_when: literal(LoginProfile.Password)
    needs: no password in the template
    reason: Whoever can read the stack or the repository has it.
    fix: Replace the password, and use a dynamic reference to Secrets Manager.
  - id: iam-service-wildcard
    severity: high
    types: *holders
    reads: *documents
    fails_when: >-
      allows(@)[?matches(Action, '[^:]+:[*?]+') && (NotResource || matches(Resource, '\*|arn:[^:]*:[^:]*:[^:]*:[^:]*:\*'))]
    needs: no grant of a whole service on every resource
    reason: It could read or delete what belongs to others.
    fix: List the actions, or name the resources.
  - id: iam-privilege-escalation
    severity: high
    types: *holders
    reads: *documents
    checkov: CKV_AWS_110
    unless: "!allows(@)"
    fails_when: allows(@)[?matches(Action, 'iam:(Pass|Attach|Put|CreateAccessKey|CreatePolicyVersion).*') && matches(Resource, '\*') && !Condition]
    needs: no way to widen its own permissions
    reason: Passing any role or editing any policy leads to administration.
    fix: Name the roles and policies under Resource.
  - id: iam-access-key
    severity: high
    types: AWS::IAM::AccessKey
    reads: Status
    fails_when: Status != 'Inactive'
    needs: to be replaced by a role
    reason: A long-lived key works for whoever finds it.
    fix: Remove the key, and let the workload assume a role.
