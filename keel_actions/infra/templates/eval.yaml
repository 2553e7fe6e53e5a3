Description: Keel, for <agent>. The role that asks its goldens on a pull request.

Resources:
  Eval:
    Type: AWS::IAM::Role
    Properties:
      RoleName: keel-eval-<agent>
      Tags: [{Key: keel:agent, Value: <agent>}]
      AssumeRolePolicyDocument: <any_ref_trust>
      PermissionsBoundary: arn:aws:iam::<account>:policy/keel-pipeline-boundary
      ManagedPolicyArns: ["arn:aws:iam::<account>:policy/keel-models"]
