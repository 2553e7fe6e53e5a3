Description: Keel, in an agent account. A VPC with no way out but its endpoints, and a record of each refusal.

Parameters:
  # CloudFormation cannot look a prefix list up, so `keel platform apply` does.
  PrefixList<id>:
    Each: gateways
    Type: String
    Description: <service>

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.64.0.0/16
      EnableDnsHostnames: true
      EnableDnsSupport: true
      Tags: [{Key: Name, Value: keel}]

  Subnet<number>:
    Each: zones
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      AvailabilityZoneId: <zone>
      CidrBlock: <block>
      MapPublicIpOnLaunch: false

  Routes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: {Ref: Vpc}}

  Subnet<number>Routes:
    Each: zones
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: {Ref: Subnet<number>}, RouteTableId: {Ref: Routes}}

  # A packet with no route leaves no flow record; one that a security group rejects does. So everything
  # has a route, to a private NAT gateway whose own subnet leads nowhere. There is no internet gateway.
  DeadEndSubnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      AvailabilityZoneId: <first_zone>
      CidrBlock: 10.64.255.0/28
      MapPublicIpOnLaunch: false

  DeadEnd:
    Type: AWS::EC2::NatGateway
    Properties: {ConnectivityType: private, SubnetId: {Ref: DeadEndSubnet}}

  RouteToDeadEnd:
    Type: AWS::EC2::Route
    Properties: {RouteTableId: {Ref: Routes}, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: {Ref: DeadEnd}}

  Gateway<id>:
    Each: gateways
    Type: AWS::EC2::VPCEndpoint
    Properties:
      VpcId: {Ref: Vpc}
      VpcEndpointType: Gateway
      ServiceName: <service>
      RouteTableIds: [{Ref: Routes}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Else an agent could bring another account's credentials, and write to that account.
          - &own-roles
            Effect: Allow
            Principal: "*"
            Action: "*"
            Resource: "*"
            Condition:
              StringEquals: {aws:PrincipalAccount: <account>}
          - When: is_s3
            Sid: AgentCoreFetchesCode
            Effect: Allow
            Principal: "*"
            Action: s3:GetObject
            Resource: arn:aws:s3:::acr-code-*-<region>-an/*
            Condition:
              StringEquals: {aws:PrincipalServiceName: bedrock-agentcore.amazonaws.com}

  # A group for each endpoint, so that an agent's own group can name just the ones that it declares.
  Group<id>:
    Each: interfaces
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The endpoint <name>
      VpcId: {Ref: Vpc}
      SecurityGroupIngress:
        - {Description: Agents, IpProtocol: tcp, FromPort: <port>, ToPort: <port>, CidrIp: 10.64.0.0/16}
      SecurityGroupEgress:
        - {Description: Replaces the rule that allows everything, IpProtocol: "-1", CidrIp: 127.0.0.1/32}

  Interface<id>:
    Each: interfaces
    Type: AWS::EC2::VPCEndpoint
    Properties:
      VpcId: {Ref: Vpc}
      VpcEndpointType: Interface
      ServiceName: <service>
      PrivateDnsEnabled: <is_aws>
      SubnetIds: [{Each: zones, Ref: Subnet<number>}]
      SecurityGroupIds: [{Ref: Group<id>}]
      PolicyDocument:
        When: is_aws
        Version: "2012-10-17"
        Statement: [*own-roles]

  Zone<host_id>:
    Each: own_hosts
    Type: AWS::Route53::HostedZone
    Properties:
      Name: <host>
      VPCs: [{VPCId: {Ref: Vpc}, VPCRegion: <region>}]

  Record<host_id>:
    Each: own_hosts
    Type: AWS::Route53::RecordSet
    Properties:
      HostedZoneId: {Ref: Zone<host_id>}
      Name: <host>
      Type: A
      AliasTarget:
        # An endpoint's first entry reads ZONE:NAME.
        HostedZoneId: {Fn::Select: [0, &entry {Fn::Split: [":", {Fn::Select: [0, {Fn::GetAtt: [Interface<id>, DnsEntries]}]}]}]}
        DNSName: {Fn::Select: [1, *entry]}

  # The resolver answers past every security group, so a name is a way out unless it is listed here.
  KnownNames:
    Type: AWS::Route53Resolver::FirewallDomainList
    Properties: {Domains: [<known_names>]}

  EveryName:
    Type: AWS::Route53Resolver::FirewallDomainList
    Properties: {Domains: ["*"]}

  DnsRules:
    Type: AWS::Route53Resolver::FirewallRuleGroup
    Properties:
      FirewallRules:
        - Priority: 1
          Action: ALLOW
          FirewallDomainListId: {Ref: KnownNames}
          FirewallDomainRedirectionAction: TRUST_REDIRECTION_DOMAIN
        - {Priority: 2, Action: BLOCK, BlockResponse: NXDOMAIN, FirewallDomainListId: {Ref: EveryName}}

  DnsFirewall:
    Type: AWS::Route53Resolver::FirewallRuleGroupAssociation
    Properties: {FirewallRuleGroupId: {Ref: DnsRules}, VpcId: {Ref: Vpc}, Priority: 101}

  # Each log goes to the audit account for keeps, and to a group here for the alarms and the drill.
  FlowGroup:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {LogGroupName: <flow_log_group>, RetentionInDays: 365}

  DnsGroup:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {LogGroupName: <dns_log_group>, RetentionInDays: 365}

  FlowDelivery:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: vpc-flow-logs.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: <account>}
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogStreams, logs:PutLogEvents]
                Resource: arn:aws:logs:<region>:<account>:log-group:<flow_log_group>:*
              - {Effect: Allow, Action: logs:DescribeLogGroups, Resource: "*"}

  AllFlows:
    Type: AWS::EC2::FlowLog
    Properties:
      ResourceType: VPC
      ResourceId: {Ref: Vpc}
      TrafficType: ALL
      LogDestinationType: s3
      LogDestination: arn:aws:s3:::<log_bucket>

  RejectedFlows:
    Type: AWS::EC2::FlowLog
    Properties:
      ResourceType: VPC
      ResourceId: {Ref: Vpc}
      TrafficType: REJECT
      MaxAggregationInterval: 60
      LogGroupName: {Ref: FlowGroup}
      DeliverLogsPermissionArn: {Fn::GetAtt: [FlowDelivery, Arn]}
      LogFormat: ${interface-id} ${flow-direction} ${action} ${srcaddr} ${dstaddr} ${dstport} ${protocol} ${start}

  QueriesToAudit:
    Type: AWS::Route53Resolver::ResolverQueryLoggingConfig
    Properties: {DestinationArn: "arn:aws:s3:::<log_bucket>"}

  QueriesToGroup:
    Type: AWS::Route53Resolver::ResolverQueryLoggingConfig
    Properties: {DestinationArn: {Fn::GetAtt: [DnsGroup, Arn]}}

  VpcQueriesToAudit:
    Type: AWS::Route53Resolver::ResolverQueryLoggingConfigAssociation
    Properties: {ResolverQueryLogConfigId: {Ref: QueriesToAudit}, ResourceId: {Ref: Vpc}}

  VpcQueriesToGroup:
    Type: AWS::Route53Resolver::ResolverQueryLoggingConfigAssociation
    Properties: {ResolverQueryLogConfigId: {Ref: QueriesToGroup}, ResourceId: {Ref: Vpc}}

Outputs:
  Vpc:
    Value: {Ref: Vpc}
    Export: {Name: keel-vpc}
  Subnet<number>:
    Each: zones
    Value: {Ref: Subnet<number>}
    Export: {Name: keel-subnet-<number>}
  Gateway<id>:
    Each: gateways
    Value: {Ref: PrefixList<id>}
    Export: {Name: keel-endpoint-<id>}
  Interface<id>:
    Each: interfaces
    Value: {Fn::GetAtt: [Group<id>, GroupId]}
    Export: {Name: keel-endpoint-<id>}
