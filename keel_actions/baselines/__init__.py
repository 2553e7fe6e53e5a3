"""Architecture baselines: CloudFormation templates judged by Checkov, at a tier."""
