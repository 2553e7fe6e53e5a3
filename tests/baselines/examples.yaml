# For each item, resources that fail it and resources that pass. `Type` defaults to the item's first,
# and `Beside` holds other resources, in which SELF is the example's name.
s3-public-acl:
  fail: [{AccessControl: PublicRead}, {AccessControl: PublicReadWrite}, {AccessControl: AuthenticatedRead}]
  pass: [{}, {AccessControl: Private}]
s3-public-policy:
  fail:
    - PolicyDocument: {Statement: {Effect: Allow, Principal: "*", Action: s3:GetObject}}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: {AWS: [a, "*"]}}]}
    - PolicyDocument: {Statement: [{Effect: Allow, NotPrincipal: {AWS: a}}]}
    - PolicyDocument: '{"Statement": [{"Effect": "Allow", "Principal": "*"}]}'
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: "*", Condition: {Bool: {aws:SecureTransport: true}}}]}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: "*", Condition: {IpAddress: {aws:SourceIp: 0.0.0.0/0}}}]}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: "*", Condition: {StringLike: {aws:PrincipalArn: "*"}}}]}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: "*", Condition: {StringEqualsIfExists: {aws:SourceVpc: v}}}]}
    - {Type: AWS::S3::AccessPoint, Policy: {Statement: [{Effect: Allow, Principal: "*"}]}}
  pass:
    - PolicyDocument: {Statement: [{Effect: Deny, Principal: "*"}]}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: "*", Condition: {StringEquals: {aws:PrincipalOrgID: o-1}}}]}
    - PolicyDocument: {Statement: [{Effect: Allow, Principal: {AWS: {Fn::Sub: "arn:aws:iam::${Open}:root"}}}]}
s3-public-access:
  fail:
    - PublicAccessBlockConfiguration: {BlockPublicAcls: true}
    - PublicAccessBlockConfiguration: {}
    - PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: "false", IgnorePublicAcls: true, RestrictPublicBuckets: true}
  pass:
    - {}
    - PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: "true", IgnorePublicAcls: yes, RestrictPublicBuckets: true}
s3-encryption:
  fail: [{}]
  pass: [{BucketEncryption: {ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: aws:kms, KMSMasterKeyID: {Ref: Open}}}]}}]
s3-tls-only:
  fail:
    - {}
    - Beside: [{Type: AWS::S3::BucketPolicy, Bucket: {Ref: SELF}, PolicyDocument: {Statement: [{Effect: Deny, Principal: "*", Action: "s3:*"}]}}]
    - Beside: [{Type: AWS::S3::BucketPolicy, Bucket: another, PolicyDocument: &tls {Statement: [{Effect: Deny, Principal: "*", Action: "s3:*", Condition: {Bool: {aws:SecureTransport: "false"}}}]}}]
  pass:
    - Beside: [{Type: AWS::S3::BucketPolicy, Bucket: {Ref: SELF}, PolicyDocument: *tls}]
    - {BucketName: named, Beside: [{Type: AWS::S3::BucketPolicy, Bucket: named, PolicyDocument: *tls}]}
s3-versioning:
  fail: [{}, {VersioningConfiguration: {Status: Suspended}}]
  pass: [{VersioningConfiguration: {Status: Enabled}}]
s3-access-logs:
  fail: [{}]
  pass:
    - LoggingConfiguration: {DestinationBucketName: {Ref: Open}}
    - Beside: [{Type: AWS::S3::Bucket, LoggingConfiguration: {DestinationBucketName: {Ref: SELF}}}]

ec2-open-ingress:
  fail:
    - SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 22, ToPort: "22", CidrIp: 0.0.0.0/0}]
    - SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 80, ToPort: 443, CidrIp: 128.0.0.0/1}]
    - SecurityGroupIngress: [{IpProtocol: -1, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}]
    - {Type: AWS::EC2::SecurityGroupIngress, IpProtocol: "-1", CidrIpv6: "::/0"}
    - {Type: AWS::EC2::SecurityGroupIngress, IpProtocol: tcp, FromPort: 5432, ToPort: 5432, CidrIpv6: "0::0/0"}
  pass:
    - {}
    - SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 443, ToPort: "443", CidrIp: 0.0.0.0/0}]
    - SecurityGroupIngress: [{IpProtocol: tcp, FromPort: {Ref: Open}, ToPort: 22, CidrIp: 10.0.0.0/8}]
ec2-public-address:
  fail:
    - NetworkInterfaces: [{DeviceIndex: 0}, {AssociatePublicIpAddress: "true"}]
    - {Type: AWS::EC2::LaunchTemplate, LaunchTemplateData: {NetworkInterfaces: [{AssociatePublicIpAddress: true}]}}
    - {Type: AWS::AutoScaling::LaunchConfiguration, AssociatePublicIpAddress: true}
  pass: [{}, {NetworkInterfaces: [{AssociatePublicIpAddress: "false"}]}]
ec2-embedded-credentials:
  fail:
    - UserData: {Fn::Base64: {Fn::Sub: "cd ${Open}\nexport DB_PASSWORD=hush-hush-1\n"}}
    - UserData: ZXhwb3J0IERCX1BBU1NXT1JEPWh1c2gtaHVzaC0xCg==
    - {Type: AWS::EC2::LaunchTemplate, LaunchTemplateData: {UserData: {Fn::Base64: "psql postgres://app:hush-hush@db/app"}}}
  pass: [{}, {UserData: {Fn::Base64: "export DB_PASSWORD=$(fetch-secret db)"}}]
ec2-imdsv2:
  fail: [{}, {Type: AWS::EC2::LaunchTemplate, LaunchTemplateData: {MetadataOptions: {HttpTokens: optional}}}, {LaunchTemplate: {LaunchTemplateId: lt-1}}]
  pass: [{MetadataOptions: {HttpTokens: required}}, {Type: AWS::EC2::LaunchTemplate, LaunchTemplateData: {MetadataOptions: {HttpEndpoint: disabled}}}]
ec2-volume-encryption:
  fail: [{}, {Encrypted: "false"}]
  pass: [{Encrypted: "true"}]
ec2-disk-encryption:
  fail: [{BlockDeviceMappings: [{Ebs: {Encrypted: true}}, {Ebs: {VolumeSize: 8}}]}]
  pass: [{BlockDeviceMappings: [{Ebs: {Encrypted: true}}, {VirtualName: ephemeral0}]}]
ec2-zones:
  fail: [{VPCZoneIdentifier: [a]}]
  pass: [{VPCZoneIdentifier: [a, {Ref: Open}]}, {AvailabilityZones: {Fn::GetAZs: ""}}]

lambda-embedded-credentials:
  fail:
    - Environment: {Variables: {DB_PASSWORD: hush-hush}}
    - Environment: {Variables: {AWS_SECRET_ACCESS_KEY: hush-hush}}
    - Environment: {Variables: {ID: AKIAIOSFODNN7EXAMPLE}}
    - Environment: {Variables: {API_KEY: {Ref: Hidden}}}
    - Code: {ZipFile: "api_key = 'hush-hush'"}
  pass:
    - Environment: {Variables: {DB_PASSWORD: "{{resolve:secretsmanager:db}}", SECRET: "arn:aws:secretsmanager:x", TOKEN: {Ref: Open}, MAX_TOKENS: 100}}
    - Code: {ZipFile: "token = client.fetch_token()\npassword = secret_value\n"}
lambda-public-url:
  fail: [{AuthType: NONE}]
  pass: [{AuthType: AWS_IAM}]
lambda-public-permission:
  fail: [{Principal: "*"}]
  pass: [{Principal: "*", PrincipalOrgID: o-1}, {Principal: "111122223333"}]
lambda-permission-source:
  fail: [{Principal: s3.amazonaws.com}]
  pass: [{Principal: s3.amazonaws.com, SourceArn: {Ref: Open}}, {Principal: 111122223333}]
lambda-runtime:
  fail: [{Runtime: python2.7}, {Runtime: nodejs14.x}]
  pass: [{Runtime: python3.13}, {PackageType: Image}]
lambda-logging:
  fail: [{}]
  pass: [{LoggingConfig: {LogGroup: {Ref: Open}}}]
lambda-concurrency:
  fail: [{}]
  pass: [{ReservedConcurrentExecutions: 0}, {ReservedConcurrentExecutions: {Ref: Open}}]

rds-public:
  fail: [{PubliclyAccessible: true}, {PubliclyAccessible: "True"}, {PubliclyAccessible: on}, {Type: AWS::RDS::DBCluster, PubliclyAccessible: true}]
  pass: [{}, {PubliclyAccessible: "false"}]
rds-default-network:
  fail: [{}]
  pass: [{PubliclyAccessible: false}, {DBSubnetGroupName: private}]
rds-embedded-credentials:
  fail: [{MasterUserPassword: hush-hush}, {MasterUserPassword: {Ref: Hidden}}, {MasterUserPassword: /hush-hush}, {Type: AWS::RDS::DBCluster, MasterUserPassword: 12345678}]
  pass: [{ManageMasterUserPassword: true}, {MasterUserPassword: {Ref: Open}}, {MasterUserPassword: "{{resolve:secretsmanager:db}}"}]
rds-encryption:
  fail: [{}, {StorageEncrypted: "false"}, {Engine: aurora-mysql}, {Type: AWS::RDS::DBCluster, DBClusterIdentifier: main}]
  pass: [{StorageEncrypted: "true"}, &member {DBClusterIdentifier: main, DBInstanceClass: db.serverless}, {Type: AWS::RDS::DBCluster, StorageEncrypted: true}]
rds-backups:
  fail: [{}, {BackupRetentionPeriod: 0}, {Type: AWS::RDS::DBCluster, BackupRetentionPeriod: "6"}]
  pass: [{BackupRetentionPeriod: "7"}, *member]
rds-zones:
  fail: [{}, {MultiAZ: "false"}]
  pass: [{MultiAZ: "true"}, *member]
rds-logs:
  fail: [{}, {EnableCloudwatchLogsExports: []}]
  pass: [{EnableCloudwatchLogsExports: [postgresql]}, *member]
rds-deletion-protection:
  fail: [{}]
  pass: [{DeletionProtection: true}, *member]

vpc-flow-logs:
  fail:
    - {}
    - Beside: [{Type: AWS::EC2::FlowLog, ResourceId: vpc-1, Tags: [{Key: for, Value: {Ref: SELF}}]}]
    - Beside: [{Type: AWS::EC2::FlowLog, ResourceId: {Ref: SELF}, Condition: Sometimes}]
  pass:
    - Beside: [{Type: AWS::EC2::FlowLog, ResourceId: {Ref: SELF}}]
    - Beside: [{Type: AWS::EC2::FlowLog, ResourceId: {Fn::GetAtt: SELF.VpcId}}]
    - {Condition: Sometimes, Beside: [{Type: AWS::EC2::FlowLog, ResourceId: {Fn::Sub: "${SELF}"}, Condition: Sometimes}]}
vpc-flow-log-rejects:
  fail: [{TrafficType: ACCEPT}]
  pass: [{TrafficType: ALL}]
vpc-zones:
  fail:
    - Beside: [&first {Type: AWS::EC2::Subnet, VpcId: {Ref: SELF}, AvailabilityZone: {Fn::Select: [0, {Fn::GetAZs: ""}]}}, *first]
  pass:
    - Beside: [*first, {<<: *first, AvailabilityZone: {Fn::Select: [1, {Fn::GetAZs: ""}]}}]
vpc-public-subnet:
  fail: [{MapPublicIpOnLaunch: "true"}]
  pass: [{}]
vpc-acl-admin-ports:
  fail: [{RuleAction: allow, Protocol: "-1", Ipv6CidrBlock: "::/0"}, &ssh {RuleAction: Allow, Protocol: 6, CidrBlock: 0.0.0.0/0, PortRange: {From: 0, To: "1024"}}]
  pass: [{<<: *ssh, Egress: "true"}, {<<: *ssh, PortRange: {From: 443, To: 443}}]
vpc-endpoint-acceptance:
  fail: [{AcceptanceRequired: "false"}]
  pass: [{AcceptanceRequired: true}]
vpc-public-endpoint-service:
  fail: [{AllowedPrincipals: ["*"]}]
  pass: [{AllowedPrincipals: ["arn:aws:iam::111122223333:root"]}]

iam-wildcard-admin:
  fail:
    - Policies: [{PolicyDocument: &narrow {Statement: [{Effect: Allow, Action: s3:GetObject, Resource: {Fn::ImportValue: x}}]}}, {PolicyDocument: &admin {Statement: [{Effect: Allow, Action: "*", Resource: "*"}]}}]
    - {Type: AWS::IAM::ManagedPolicy, PolicyDocument: *admin}
    - {Type: AWS::IAM::RolePolicy, PolicyDocument: {Statement: {Effect: Allow, Action: ["*:*"], Resource: ["*"]}}}
    - {Type: AWS::IAM::Policy, PolicyDocument: {Statement: [{Effect: Allow, NotAction: s3:GetObject, Resource: "*"}]}}
    - {Type: AWS::IAM::User, Policies: [{PolicyDocument: {Statement: [{Effect: Allow, Action: {Fn::Join: [":", [IAM, "*"]]}, Resource: "*"}]}}]}
  pass: [{}, {Policies: [{PolicyDocument: *narrow}]}, {Type: AWS::IAM::Policy, PolicyDocument: &deny {Statement: [{Effect: Deny, Action: "*", Resource: "*"}]}}]
iam-admin-policy:
  fail: [{ManagedPolicyArns: [{Fn::Sub: "arn:${AWS::Partition}:iam::aws:policy/AdministratorAccess"}]}]
  pass: [{ManagedPolicyArns: ["arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]}]
iam-public-trust:
  fail:
    - AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: "*"}]}
    - AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: {AWS: "*"}, Condition: {ArnLike: {aws:PrincipalArn: "arn:aws:iam::*:role/admin"}}}]}
  pass: [{AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}}]}}]
iam-open-federation:
  fail:
    - AssumeRolePolicyDocument: {Statement: [&web {Effect: Allow, Action: sts:AssumeRoleWithWebIdentity, Principal: {Federated: github}, Condition: {StringEquals: {"github:aud": sts}}}]}
    - AssumeRolePolicyDocument: {Statement: [{<<: *web, Condition: {StringLike: {"github:sub": "repo:*"}}}]}
  pass: [{AssumeRolePolicyDocument: {Statement: [{<<: *web, Condition: {StringLike: {"github:sub": "repo:acme/app:*"}}}]}}]
iam-embedded-credentials:
  fail: [{LoginProfile: {Password: hush-hush}}]
  pass: [{}, {LoginProfile: {Password: {Ref: Open}}}]
iam-service-wildcard:
  fail: [{Policies: [{PolicyDocument: {Statement: [{Effect: Allow, Action: "s3:*", Resource: "*"}]}}]}, {Type: AWS::IAM::ManagedPolicy, PolicyDocument: {Statement: [{Effect: Allow, Action: "s3:*", Resource: "arn:aws:s3:::*"}]}}]
  pass: [{Policies: [{PolicyDocument: {Statement: [{Effect: Allow, Action: "s3:*", Resource: "arn:aws:s3:::mine/*"}]}}]}]
iam-privilege-escalation:
  fail:
    - Policies: [{PolicyName: same, PolicyDocument: *narrow}, {PolicyName: same, PolicyDocument: &login {Statement: [{Effect: Allow, Action: iam:UpdateLoginProfile, Resource: "*"}]}}]
    - {Type: AWS::IAM::ManagedPolicy, PolicyDocument: *login}
    - {Type: AWS::IAM::RolePolicy, PolicyDocument: *login}
    - {Type: AWS::IAM::Policy, PolicyDocument: {Statement: {Effect: Allow, Action: iam:PassRole, Resource: "*"}}}
  pass: [{}, {Policies: [{PolicyName: same, PolicyDocument: *narrow}]}, {Type: AWS::IAM::Policy, PolicyDocument: *deny}, {Type: AWS::IAM::Policy, PolicyDocument: {Statement: [{Effect: Allow, Action: iam:PassRole, Resource: "arn:aws:iam::111122223333:role/app"}]}}]
iam-access-key:
  fail: [{UserName: app}]
  pass: [{Status: Inactive}]

ecs-embedded-credentials:
  fail: [{ContainerDefinitions: [{Privileged: true, Environment: [{Name: dbPassword, Value: hush-hush}]}]}, {ContainerDefinitions: [{Command: [run, --password=hush-hush]}]}]
  pass: [{ContainerDefinitions: [{Environment: [{Name: MODE, Value: fast}], Secrets: [{Name: PASSWORD, ValueFrom: db}]}]}]
ecs-public-address:
  fail: [{NetworkConfiguration: {AwsvpcConfiguration: {AssignPublicIp: ENABLED}}}, {Type: AWS::ECS::TaskSet, NetworkConfiguration: {AwsVpcConfiguration: {AssignPublicIp: ENABLED}}}]
  pass: [{}, {NetworkConfiguration: {AwsvpcConfiguration: {AssignPublicIp: DISABLED}}}]
ecs-privileged:
  fail: [{ContainerDefinitions: [{Name: a}, {Privileged: "true"}]}]
  pass: [{ContainerDefinitions: [{Privileged: "false"}]}]
ecs-host-namespaces:
  fail: [{PidMode: host}]
  pass: [{NetworkMode: awsvpc}]
ecs-efs-encryption:
  fail: [{Volumes: [{EFSVolumeConfiguration: {TransitEncryption: ENABLED}}, {EFSVolumeConfiguration: {FilesystemId: f}}]}]
  pass: [{}, {Volumes: [{Name: scratch}, {EFSVolumeConfiguration: {TransitEncryption: ENABLED}}]}]
ecs-logging:
  fail: [{ContainerDefinitions: [&logged {LogConfiguration: {LogDriver: awslogs}}, {Name: b}]}]
  pass: [{ContainerDefinitions: [*logged]}]
ecs-read-only-root:
  fail: [{ContainerDefinitions: [{Name: a}]}]
  pass: [{ContainerDefinitions: [{ReadonlyRootFilesystem: true}]}]
ecs-insights:
  fail: [{}, {ClusterSettings: [{Name: containerInsights, Value: disabled}]}]
  pass: [{ClusterSettings: [{Name: containerInsights, Value: enabled}]}, {ClusterSettings: [{Name: containerInsights, Value: enhanced}]}]

eks-public-endpoint:
  fail: [{}, {ResourcesVpcConfig: {PublicAccessCidrs: [203.0.113.0/24, "::/0"]}}]
  pass: [{ResourcesVpcConfig: {EndpointPublicAccess: "false"}}, {ResourcesVpcConfig: {PublicAccessCidrs: [203.0.113.0/24]}}]
eks-open-ssh:
  fail: [{RemoteAccess: {Ec2SshKey: k}}, {RemoteAccess: {Ec2SshKey: k, SourceSecurityGroups: []}}]
  pass: [{}, {RemoteAccess: {Ec2SshKey: k, SourceSecurityGroups: [sg-1]}}]
eks-secrets-encryption:
  fail: [{}]
  pass: [{EncryptionConfig: [{Resources: [secrets], Provider: {KeyArn: {Ref: Open}}}]}]
eks-logging:
  fail: [{}, {Logging: {ClusterLogging: {EnabledTypes: [{Type: api}, {Type: api}, {Type: audit}]}}}]
  pass: [{Logging: {ClusterLogging: {EnabledTypes: [{Type: api}, {Type: audit}, {Type: authenticator}]}}}]
eks-access-entries:
  fail: [{}]
  pass: [{AccessConfig: {AuthenticationMode: API}}]
eks-node-zones:
  fail: [{Subnets: [a]}]
  pass: [{Subnets: [a, b]}]

cloudfront-embedded-credentials:
  fail: [{DistributionConfig: {Origins: [{OriginCustomHeaders: [{HeaderName: X-Origin-Verify, HeaderValue: hush-hush}]}]}}]
  pass: [{DistributionConfig: {Origins: [{OriginCustomHeaders: [{HeaderName: X-Site, HeaderValue: shop}]}]}}]
cloudfront-https:
  fail:
    - DistributionConfig: {DefaultCacheBehavior: &plain {ViewerProtocolPolicy: allow-all}}
    - DistributionConfig: {DefaultCacheBehavior: &https {ViewerProtocolPolicy: https-only}, CacheBehaviors: [*https, *plain]}
  pass: [{DistributionConfig: {DefaultCacheBehavior: *https}}]
cloudfront-origin-https:
  fail: [{DistributionConfig: {Origins: [{CustomOriginConfig: {OriginProtocolPolicy: http-only}}]}}]
  pass: [{DistributionConfig: {Origins: [{CustomOriginConfig: {OriginProtocolPolicy: https-only}}]}}]
cloudfront-origin-access:
  fail: [{DistributionConfig: {Origins: [{S3OriginConfig: {OriginAccessIdentity: ""}}]}}, {DistributionConfig: {Origins: [{S3OriginConfig: {}}]}}]
  pass: [{DistributionConfig: {Origins: [{S3OriginConfig: {}, OriginAccessControlId: c}]}}]
cloudfront-tls:
  fail: [{}, {DistributionConfig: {ViewerCertificate: {MinimumProtocolVersion: TLSv1.1_2016}}}]
  pass: [{DistributionConfig: {ViewerCertificate: {MinimumProtocolVersion: TLSv1.2_2021}}}]
cloudfront-logging:
  fail: [{DistributionConfig: {}}]
  pass: [{DistributionConfig: {Logging: {Bucket: logs}}}]
cloudfront-waf:
  fail: [{DistributionConfig: {WebACLId: ""}}]
  pass: [{DistributionConfig: {WebACLId: {Ref: Open}}}]

agentcore-embedded-credentials:
  fail:
    - EnvironmentVariables: {GITHUB_TOKEN: hush-hush}
    - {Type: AWS::BedrockAgentCore::ApiKeyCredentialProvider, ApiKey: hush-hush}
    - {Type: AWS::BedrockAgentCore::OAuth2CredentialProvider, Oauth2ProviderConfigInput: {GithubOauth2ProviderConfig: {ClientSecret: hush-hush}}}
  pass: [{EnvironmentVariables: {MODE: fast, TOKEN: /app/token}}]
agentcore-open-gateway:
  fail: [{AuthorizerType: NONE}]
  pass: [{AuthorizerType: AWS_IAM}]
agentcore-public-policy:
  fail: [{Policy: '{"Statement": [{"Effect": "Allow", "Principal": "*"}]}'}]
  pass:
    - Policy: {Fn::ToJsonString: {Statement: [{Effect: Deny, Principal: "*"}]}}
    - Policy: {Fn::Sub: '{"Statement": [{"Effect": "Allow", "Principal": {"AWS": "${AWS::AccountId}"}}]}'}
agentcore-jwt-audience:
  fail: [{AuthorizerConfiguration: {CustomJWTAuthorizer: {DiscoveryUrl: u}}}]
  pass: [{}, {AuthorizerConfiguration: {CustomJWTAuthorizer: {AllowedClients: [app]}}}]
agentcore-private-network:
  fail: [{}, {NetworkConfiguration: {NetworkMode: PUBLIC}}]
  pass: [{NetworkConfiguration: {NetworkMode: VPC}}]
agentcore-runtime-logging:
  fail: [{}, {Beside: [&source {Type: AWS::Logs::DeliverySource, LogType: TRACES, ResourceArn: {Fn::GetAtt: [SELF, AgentRuntimeArn]}}]}]
  pass:
    - Beside: [{<<: *source, LogType: APPLICATION_LOGS}]
    - Beside: [{Type: AWS::Logs::LogGroup, LogGroupName: {Fn::Sub: "/aws/bedrock-agentcore/runtimes/${SELF.AgentRuntimeId}-live"}}]
agentcore-log-delivery:
  fail: [{Name: alone}]
  pass: [{Beside: [{Type: AWS::Logs::Delivery, DeliverySourceName: {Ref: SELF}}]}]
agentcore-memory-encryption:
  fail: [{}]
  pass: [{EncryptionKeyArn: {Ref: Open}}]
agentcore-gateway-debug:
  fail: [{ExceptionLevel: DEBUG}]
  pass: [{}]
agentcore-browser-recording:
  fail: [{}]
  pass: [{RecordingConfig: {Enabled: true}}]
