items:
  - id: ecs-embedded-credentials
    severity: critical
    types: AWS::ECS::TaskDefinition
    reads: [ContainerDefinitions.Environment, ContainerDefinitions.Command, ContainerDefinitions.EntryPoint]
    any_value: [Environment, Command, EntryPoint]
    secret: true
    fails_when: has_secret(@)
    needs: no credentials in its containers' environment or command
    reason: Whoever can describe the task or read the repository has them.
    fix: Replace the credential, and pass it through Secrets.
  - id: ecs-public-address
    severity: critical
    types: [AWS::ECS::Service, AWS::ECS::TaskSet]
    reads:
      - NetworkConfiguration.AwsvpcConfiguration.AssignPublicIp
      - NetworkConfiguration.AwsVpcConfiguration.AssignPublicIp
    fails_when: matches(NetworkConfiguration.*.AssignPublicIp, 'ENABLED')
    needs: no public address
    reason: Its tasks could be reached from the internet.
    fix: Set AssignPublicIp to DISABLED, and put a load balancer in front.
  - id: ecs-privileged
    severity: high
    types: AWS::ECS::TaskDefinition
    reads: ContainerDefinitions.Privileged
    fails_when: each(ContainerDefinitions)[?Privileged]
    needs: no privileged container
    reason: A privileged container controls its host.
    fix: Remove Privileged.
  - id: ecs-host-namespaces
    severity: high
    types: AWS::ECS::TaskDefinition
    reads: [NetworkMode, PidMode, IpcMode]
    fails_when: matches([NetworkMode, PidMode, IpcMode], 'host')
    needs: namespaces of its own
    reason: It could see the host's traffic and processes.
    fix: Use NetworkMode awsvpc, and remove PidMode and IpcMode.
  - id: ecs-efs-encryption
    severity: high
    types: AWS::ECS::TaskDefinition
    reads: Volumes.EFSVolumeConfiguration.TransitEncryption
    checkov: CKV_AWS_97
    fails_when: each(Volumes)[?EFSVolumeConfiguration != `null` && EFSVolumeConfiguration.TransitEncryption != 'ENABLED']
    needs: encryption in transit to EFS
    reason: Files would cross the network unencrypted.
    fix: Set TransitEncryption to ENABLED.
  - id: ecs-logging
    severity: medium
    types: AWS::ECS::TaskDefinition
    reads: ContainerDefinitions.LogConfiguration.LogDriver
    fails_when: each(ContainerDefinitions)[?!(LogConfiguration.LogDriver)]
    needs: a log driver for each container
    reason: A container's output goes with it.
    fix: Add LogConfiguration to each container.
  - id: ecs-read-only-root
    severity: low
    types: AWS::ECS::TaskDefinition
    reads: ContainerDefinitions.ReadonlyRootFilesystem
    fails_when: each(ContainerDefinitions)[?ReadonlyRootFilesystem != `true`]
    needs: read-only root file systems
    reason: An intruder could change the code that runs.
    fix: Set ReadonlyRootFilesystem to true, and mount a volume for scratch files.
  - id: ecs-insights
    severity: low
    types: AWS::ECS::Cluster
    reads: ClusterSettings
    checkov: CKV_AWS_65
    unless: ClusterSettings[?Name == 'containerInsights' && Value == 'enhanced']
    needs: Container Insights
    reason: Failing and starved tasks would go unseen.
    fix: Add the containerInsights setting, as enabled or enhanced.
