"""The CloudFormation stacks: their templates, their change sets, and what a set-up lacks."""
