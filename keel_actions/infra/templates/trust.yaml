# Not a stack: the trust of the roles that agent.yml assumes. Every caller shares job_workflow_ref, so the
# repository's id is what tells agents apart.
any_ref_trust:
  Version: "2012-10-17"
  Statement:
    - &from-github
      Effect: Allow
      Principal: {Federated: <oidc_provider>}
      Action: sts:AssumeRoleWithWebIdentity
      Condition:
        StringEquals: &this-agent
          token.actions.githubusercontent.com:aud: <audience>
          token.actions.githubusercontent.com:job_workflow_ref: <platform_repository>/<agent_workflow>
          token.actions.githubusercontent.com:repository_id: <repository_id>
        StringLike:
          token.actions.githubusercontent.com:sub: ["<subjects>:*"]

default_branch_trust:
  Version: "2012-10-17"
  Statement:
    - <<: *from-github
      Condition:
        StringEquals:
          <<: *this-agent
          token.actions.githubusercontent.com:ref: refs/heads/<default_branch>
        # A trust policy cannot test the trigger, and pull_request_target has this ref too. Its sub differs.
        StringLike:
          token.actions.githubusercontent.com:sub: ["<subjects>:ref:refs/heads/<default_branch>"]
