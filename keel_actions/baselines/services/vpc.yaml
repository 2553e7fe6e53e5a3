items:
  - id: vpc-flow-logs
    severity: high
    types: AWS::EC2::VPC
    reads: CidrBlock
    any_value: CidrBlock
    related: {type: AWS::EC2::FlowLog, by: ResourceId}
    fails_when: "!Related"
    needs: flow logs
    reason: Without them nobody can tell what was reached, or tried.
    fix: Add an AWS::EC2::FlowLog whose ResourceId refers to the VPC, in the same template.
  - id: vpc-flow-log-rejects
    severity: medium
    types: AWS::EC2::FlowLog
    reads: TrafficType
    fails_when: TrafficType == 'ACCEPT'
    needs: a record of rejected traffic
    reason: Refused attempts are the first sign of an intruder.
    fix: Set TrafficType to ALL.
  - id: vpc-zones
    severity: medium
    types: AWS::EC2::VPC
    reads: CidrBlock
    any_value: CidrBlock
    related: {type: AWS::EC2::Subnet, by: VpcId, reads: [AvailabilityZone, AvailabilityZoneId]}
    fails_when: Related && length(distinct(Related[].not_null(AvailabilityZone, AvailabilityZoneId))) < `2`
    needs: its subnets in at least two zones
    reason: One zone's outage would stop everything in it.
    fix: Add a subnet with another AvailabilityZone.
  - id: vpc-public-subnet
    severity: high
    types: AWS::EC2::Subnet
    reads: MapPublicIpOnLaunch
    fails_when: MapPublicIpOnLaunch
    needs: no public addresses by default
    reason: Whatever starts in it would get one without asking.
    fix: Set MapPublicIpOnLaunch to false.
  - id: vpc-acl-admin-ports
    severity: medium
    types: AWS::EC2::NetworkAclEntry
    reads: [CidrBlock, Ipv6CidrBlock, Egress, RuleAction, Protocol, PortRange]
    fails_when: >-
      !Egress && matches(RuleAction, 'allow') && world([CidrBlock, Ipv6CidrBlock]) && (Protocol == `-1`
      || (Protocol == `6` && ((PortRange.From <= `22` && PortRange.To >= `22`)
      || (PortRange.From <= `3389` && PortRange.To >= `3389`))))
    needs: SSH and RDP closed to the internet
    reason: The list is the second defence when a security group is wrong.
    fix: Narrow the address range, or leave ports 22 and 3389 out of PortRange.
  - id: vpc-endpoint-acceptance
    severity: high
    types: AWS::EC2::VPCEndpointService
    reads: AcceptanceRequired
    checkov: CKV_AWS_123
    needs: each connection to be accepted
    reason: Any allowed principal could connect unseen.
    fix: Set AcceptanceRequired to true.
  - id: vpc-public-endpoint-service
    severity: critical
    types: AWS::EC2::VPCEndpointServicePermissions
    reads: AllowedPrincipals
    fails_when: matches(AllowedPrincipals, '\*')
    needs: named principals
    reason: Any AWS account could reach the service.
    fix: List the accounts or roles in AllowedPrincipals.
