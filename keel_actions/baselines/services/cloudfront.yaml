items:
  - id: cloudfront-embedded-credentials
    severity: critical
    types: AWS::CloudFront::Distribution
    reads: DistributionConfig.Origins.OriginCustomHeaders
    any_value: OriginCustomHeaders
    secret: true
    fails_when: >-
      has_secret(@) || literal(each(DistributionConfig.Origins[].OriginCustomHeaders)
      [?matches(HeaderName, '.*(authorization|secret|token|key|verify)')].HeaderValue)
    needs: no credentials in its origin headers
    reason: Whoever can read the repository could call the origin directly.
    fix: Replace the credential, and use a dynamic reference to Secrets Manager.
  - id: cloudfront-https
    severity: high
    types: AWS::CloudFront::Distribution
    reads:
      - DistributionConfig.DefaultCacheBehavior.ViewerProtocolPolicy
      - DistributionConfig.CacheBehaviors.ViewerProtocolPolicy
    checkov: CKV_AWS_34
    needs: HTTPS for viewers
    reason: Requests could be read or changed on the way.
    fix: Set each ViewerProtocolPolicy to redirect-to-https or https-only.
  - id: cloudfront-origin-https
    severity: high
    types: AWS::CloudFront::Distribution
    reads: DistributionConfig.Origins.CustomOriginConfig.OriginProtocolPolicy
    fails_when: each(DistributionConfig.Origins)[?CustomOriginConfig.OriginProtocolPolicy == 'http-only']
    needs: HTTPS to its origins
    reason: Requests could be read or changed behind CloudFront.
    fix: Set OriginProtocolPolicy to https-only.
  - id: cloudfront-origin-access
    severity: high
    types: AWS::CloudFront::Distribution
    reads: [DistributionConfig.Origins.S3OriginConfig, DistributionConfig.Origins.OriginAccessControlId]
    any_value: [S3OriginConfig, OriginAccessControlId]
    fails_when: each(DistributionConfig.Origins)[?S3OriginConfig != `null` && !(OriginAccessControlId || S3OriginConfig.OriginAccessIdentity)]
    needs: origin access control for S3
    reason: Without it the bucket has to be public.
    fix: Set OriginAccessControlId on the origin.
  - id: cloudfront-tls
    severity: medium
    types: AWS::CloudFront::Distribution
    reads: DistributionConfig.ViewerCertificate.MinimumProtocolVersion
    fails_when: "!matches(DistributionConfig.ViewerCertificate.MinimumProtocolVersion, 'TLSv1[.][23]_.*')"
    needs: TLS 1.2 or later
    reason: Older versions have known breaks.
    fix: Use your own certificate, with MinimumProtocolVersion TLSv1.2_2021.
  - id: cloudfront-logging
    severity: medium
    types: AWS::CloudFront::Distribution
    reads: DistributionConfig.Logging
    any_value: Logging
    checkov: CKV_AWS_86
    needs: access logs
    reason: Nobody could tell who asked for what.
    fix: Set Logging.Bucket.
  - id: cloudfront-waf
    severity: low
    types: AWS::CloudFront::Distribution
    reads: DistributionConfig.WebACLId
    any_value: WebACLId
    checkov: CKV_AWS_68
    needs: a web ACL
    reason: Nothing would limit floods or known attacks.
    fix: Set WebACLId.
