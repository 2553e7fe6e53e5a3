items:
  - id: ec2-open-ingress
    severity: critical
    types: [AWS::EC2::SecurityGroup, AWS::EC2::SecurityGroupIngress]
    reads:
      - SecurityGroupIngress.CidrIp
      - SecurityGroupIngress.CidrIpv6
      - SecurityGroupIngress.IpProtocol
      - SecurityGroupIngress.FromPort
      - SecurityGroupIngress.ToPort
      - CidrIp
      - CidrIpv6
      - IpProtocol
      - FromPort
      - ToPort
    # An unknown port fails below, and matters only in a rule that is open to the world.
    any_value: [IpProtocol, FromPort, ToPort]
    # Checkov's own checks miss protocol -1 and half ranges, and know three ports.
    fails_when: >-
      each([@, SecurityGroupIngress])[?world([CidrIp, CidrIpv6]) && !matches(IpProtocol, 'icmp(v6)?|1|58')
      && !(matches(IpProtocol, 'tcp|udp|6|17') && FromPort == ToPort && matches(ToPort, '80|443'))]
    needs: no port but 80 and 443 open to the internet
    reason: Open administration and database ports are found within minutes.
    fix: Allow a security group or a narrow address range, and use Session Manager for a shell.
  - id: ec2-public-address
    severity: critical
    types: [AWS::EC2::Instance, AWS::EC2::LaunchTemplate, AWS::AutoScaling::LaunchConfiguration]
    reads:
      - NetworkInterfaces.AssociatePublicIpAddress
      - LaunchTemplateData.NetworkInterfaces.AssociatePublicIpAddress
      - AssociatePublicIpAddress
    fails_when: each([@, NetworkInterfaces, LaunchTemplateData.NetworkInterfaces])[?AssociatePublicIpAddress]
    needs: no public address
    reason: The instance could be reached from the internet.
    fix: Set AssociatePublicIpAddress to false, and put a load balancer in front.
  - id: ec2-embedded-credentials
    severity: critical
    types: [AWS::EC2::Instance, AWS::EC2::LaunchTemplate, AWS::AutoScaling::LaunchConfiguration]
    reads: [UserData, LaunchTemplateData.UserData]
    any_value: UserData
    secret: true
    fails_when: has_secret(@)
    needs: no credentials in its user data
    reason: Whoever can describe the instance or read the repository has them.
    fix: Replace the credential, and fetch it from Secrets Manager at boot.
  - id: ec2-imdsv2
    severity: high
    types: [AWS::EC2::Instance, AWS::EC2::LaunchTemplate, AWS::AutoScaling::LaunchConfiguration]
    reads: [MetadataOptions, LaunchTemplateData.MetadataOptions, LaunchTemplate]
    any_value: LaunchTemplate
    fails_when: >-
      !(each([MetadataOptions, LaunchTemplateData.MetadataOptions])[?HttpTokens == 'required' || HttpEndpoint == 'disabled'])
    # A launch template in the same file is judged itself.
    unless: "!MetadataOptions && matches(LaunchTemplate.LaunchTemplateId, '<.*>')"
    needs: session tokens for instance metadata
    reason: One forged request could fetch the role's credentials.
    fix: Set MetadataOptions.HttpTokens to required.
  - id: ec2-volume-encryption
    severity: high
    types: AWS::EC2::Volume
    reads: Encrypted
    checkov: CKV_AWS_3
    needs: encryption
    reason: The volume and its snapshots could be read as they are.
    fix: Set Encrypted to true.
  - id: ec2-disk-encryption
    severity: high
    types: [AWS::EC2::Instance, AWS::EC2::LaunchTemplate, AWS::AutoScaling::LaunchConfiguration]
    reads: [BlockDeviceMappings.Ebs.Encrypted, LaunchTemplateData.BlockDeviceMappings.Ebs.Encrypted]
    fails_when: each([BlockDeviceMappings, LaunchTemplateData.BlockDeviceMappings])[?Ebs != `null` && Ebs.Encrypted != `true`]
    needs: encryption on each disk that it declares
    reason: The disks and their snapshots could be read as they are.
    fix: Set Ebs.Encrypted to true in each block device mapping.
  - id: ec2-zones
    severity: low
    types: AWS::AutoScaling::AutoScalingGroup
    reads: [VPCZoneIdentifier, AvailabilityZones]
    any_value: [VPCZoneIdentifier, AvailabilityZones]
    fails_when: length(each(VPCZoneIdentifier || AvailabilityZones)) < `2`
    needs: a list of at least two subnets or zones
    reason: One zone's outage would stop every instance.
    fix: List subnets of two zones in VPCZoneIdentifier.
