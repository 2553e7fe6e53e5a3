"""The AWS target: AgentCore, S3, DynamoDB and KMS."""
