# What providers' errors mean. The format is that of settle.hcl (docs/settings.md), whose rules come first.
#
# The first block that matches decides, so the order matters: a conflict, a throttle, a lag or a refusal lets a
# create be sent again, and so comes after every sign that the first one may have taken effect.

# The name is taken only until its last holder is gone.
# https://github.com/hashicorp/terraform-provider-kubernetes/issues/970
error "conflict" {
  providers = ["kubernetes"]
  regex     = ["object is being deleted: [^ ]+ \"[^\"]+\" already exists"]
}

error "exists" {
  regex = [
    "(?i)already[ _]?exist",
    "BucketAlreadyOwnedByYou|QueueNameExists|InvalidPermission\\.Duplicate",
    "Duplicate(LoadBalancer|TargetGroup)Name|RoleAssignmentExists|StorageAccountAlreadyTaken",
  ]
}

error "exists" {
  text = ["has already been taken", "is already taken", "exists already", "duplicate key", "duplicate entry"]
}

# The provider has already waited for as long as the configuration allows.
error "permanent" {
  text = ["timeout while waiting for state", "timeout while waiting for resource", "timed out waiting for the condition"]
}

# Something still uses the object. These blocks give no class: they only let a delete wait for an API that has yet to
# notice the deletion of a dependant.
# https://github.com/hashicorp/terraform/issues/5899
# https://github.com/gigascience/gigadb-website/issues/902
# https://github.com/hashicorp/terraform-provider-aws/pull/8752
# https://github.com/microsoft/AzureTRE/pull/4511
# https://github.com/terraform-google-modules/terraform-google-sql-db/issues/323
# https://github.com/scaleway/terraform-provider-scaleway/issues/801
error "in_use" {
  regex = [
    # Codes, and parts of them.
    "InUse|NotEmpty|CannotBeDeleted|CannotDeleteResource|DependencyViolation|DeleteConflict|HasDependen",
    "AssociatedItemException|ClusterContains|NicReservedForAnotherVm|(?i)_(in_use|not_empty)",
    # Words.
    "(?i)\\b(in[ -]use|being (used|accessed)|(is|are) used (by|in|as)|referenced (by|in|from))\\b",
    "(?i)\\bstill (used|using|uses|contains?|has|have|members)\\b",
    "(?i)\\b(is|are|still|currently|being) (attached|associated|assigned|referenced|linked|bound|mounted)\\b",
    "(?i)\\b(has|have|with) (\\w+ )?(depend[ae]nts?|dependencies|members|child|children|attachments|associations)\\b",
    "(?i)\\b(has (active connections|non-deleted)|depend(s|ing)? on (it|this)|dependent (object|resource)s?)\\b",
    "(?i)(\\bnot |n't |\\bnon-?|\\bmust be )empty\\b",
    "(?i)\\b(can ?not|can't|unable to) (be )?(delet|remov|drop|destroy)[^.:]* (while|until|as long as)\\b",
    "(?i)\\b(can ?not|can't|unable to) (be )?(delet|remov|drop|destroy)[^.:]* (contains|with (active|existing))\\b",
    "(?i)\\b((used|required|needed) by (an?other|other|\\d+)|(currently|still) (used|required|needed)|there (is|are) still)\\b",
    "(?i)\\b(uses?|refers? to) (it|this)\\b|\\bha(s|ve) (\\d+ |an? )?(existing|active|IP allocation)\\b",
    "(?i)\\b(detach|disassociate|remove|delete) (all|its|the|any|them)\\b[^.:]* first\\b|foreign key constraint|failed dependency",
  ]
  unless { status = ["5xx"] }
  unless { regex = ["(?i)(deletion|delete|termination)[ _-]?protection|bind: address already in use"] }
  # The provider has by then waited minutes for the resource group to empty.
  unless { text = ["prevent_deletion_if_contains_resources"] }
  # Deleting the policy of a bucket or of an image repository does not empty it.
  unless { regex = ["(?i)(bucket|repository)NotEmpty|\\bbucket [^:]*(not |n't )empty"] }
}

error "in_use" {
  dependants = ["*_object", "*_object_copy"]
  regex      = ["(?i)BucketNotEmpty|\\bbucket [^:]*((not |n't )empty|containing objects)"]
  unless { status = ["5xx"] }
}

# No connection was made, in the only attempt at the write itself.
error "refused" {
  regex = [
    "dial tcp [^ ]+: (i/o timeout|connect: (connection timed out|no route to host|network is unreachable))",
    "x509: |TLS handshake timeout|server gave HTTP response to HTTPS client|unsupported protocol scheme",
  ]
  unless { status = ["4xx", "5xx"] }
  unless { regex = ["giving up after ([2-9]|\\d\\d)|exceeded maximum number of attempts", "(?i)\\b(get|head) \"?http"] }
}

error "unknown_outcome" {
  # From 520 on, a proxy lost touch with the server behind it.
  status = [408, 499, 500, 502, 504, 507, 520, 521, 522, 523, 524, 525, 526, 527, 598, 599]
}

error "unknown_outcome" {
  text = [
    # Time ran out.
    "timed out", "i/o timeout", "deadline exceeded", "DeadlineExceeded", "Client.Timeout", "request timeout",
    "RequestTimeout", "RequestTimeoutException", "gateway timeout", "gateway time-out", "GatewayTimeout",
    "timeout awaiting", "context canceled", "request canceled",
    # The connection broke.
    "connection reset", "reset by peer", "disconnect/reset", "broken pipe", "forcibly closed", "connection lost",
    "connection closed", "connection aborted", "connection broken", "closed network connection",
    "server closed idle connection", "server sent GOAWAY", "stream error", "unexpected EOF", "bad connection",
    # The server failed part of the way.
    "internal server error", "InternalServerError", "internal error", "InternalError", "InternalFailure", "bad gateway",
    # The plugin died.
    "plugin did not respond", "plugin crashed", "plugin exited", "transport is closing", "error reading from server",
    # There was an answer, but the provider could not use it.
    "deserialization failed", "may have been created", "*may* have been created", "couldn't get version/kind",
    # Kubernetes prints no status.
    "has prevented the request from succeeding", "may still be processing the request",
  ]
}

# https://github.com/carvel-dev/kapp/issues/106
error "unknown_outcome" {
  providers = ["kubernetes", "kubectl", "helm"]
  text      = ["etcdserver: leader changed"]
}

# As a Go error of its own. A 400 can complain about an "EOF" in the request.
error "unknown_outcome" {
  regex = ["(^|: )EOF\\b"]
  unless { status = ["4xx"] }
}

# "timeout" is also the name of many arguments.
error "unknown_outcome" {
  text = ["timeout"]
  unless { status = ["4xx"] }
  unless { text = ["must be", "invalid", "expected"] }
}

# The Go client that says this hides what its attempts were answered, be that 429 or 500.
error "unknown_outcome" {
  text = ["giving up after"]
  unless { regex = ["giving up after 1 attempt.*dial tcp.*(connection refused|no such host)"] }
}

# These come with a 409, but waiting does not cure them.
error "refused" {
  regex = ["\\b(BucketNotEmpty|MissingSubscriptionRegistration|ScopeLocked)\\b"]
}

error "conflict" {
  status = [409, 412, 423]
}

error "conflict" {
  text = [
    "concurrent modification", "modified concurrently", "operation is in progress", "operation in progress",
    "operation is already in progress", "precondition failed",
    # AWS
    "OperationAborted", "ConcurrentModification", "ConcurrentModificationException", "ConcurrentUpdateException",
    "OperationInProgressException", "PriorRequestNotComplete", "OptimisticLockException", "WAFOptimisticLockException",
    "WAFStaleDataException", "ResourceContention",
    # Azure
    "AnotherOperationInProgress", "StorageAccountOperationInProgress", "ReferencedResourceNotProvisioned",
    # Google
    "concurrent policy changes", "operationInProgress", "resourceNotReady", "locked by another operation",
    # Kubernetes
    "the object has been modified", "the server reported a conflict",
    # Artifactory
    "could not merge and save new descriptor",
  ]
}

error "conflict" {
  providers = ["aws"]
  regex = [
    # https://github.com/hashicorp/terraform-provider-aws/pull/18
    "InvalidDBClusterStateFault: .* with status backing-up",
    # https://github.com/hashicorp/terraform-provider-aws/pull/3113
    "\\bQueueDeletedRecently:",
  ]
}

# A cluster runs one operation at a time.
# https://github.com/hashicorp/terraform-provider-google/issues/3650
error "conflict" {
  types  = ["google_container_*"]
  status = [400]
  text   = ["Please wait and try again once it is done"]
}

# PostgreSQL rolls the transaction back.
error "conflict" {
  providers = ["postgresql"]
  text      = ["tuple concurrently updated", "tuple concurrently deleted", "deadlock detected"]
}

error "throttle" {
  status = [429]
}

error "unavailable" {
  status = [503]
}

error "unavailable" {
  text = ["service unavailable", "ServiceUnavailable", "the server is currently unable to handle the request"]
}

error "throttle" {
  text = [
    "too many requests", "TooManyRequests", "rate limit exceeded", "rate limit reached", "rate limited", "rate-limited",
    "been throttled", "was throttled",
    # AWS
    "ThrottlingException", "EC2ThrottledException", "RequestThrottled", "RequestLimitExceeded", "rate exceeded",
    "TooManyRequestsException", "ProvisionedThroughputExceededException",
    # Google
    "rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED", "exceeded rate limits",
    # GitHub
    "secondary rate limit", "API rate limit", "rate reset in", "abuse detection mechanism",
  ]
}

# Spelt as error codes, since in lower case these could be an object's name.
error "throttle" {
  regex = ["(^|[ \"'=])(Throttling|SlowDown)($|[ :,.\"'])", "Quota exceeded for quota metric .* per minute"]
}

# The AWS SDK wanted to retry, and does not say after what.
error "unknown_outcome" {
  text = ["retry quota exceeded"]
}

error "lag" {
  text = [
    # AWS
    "invalid principal", "invalid principals", "unable to assume role", "cannot be assumed by Lambda",
    "invalid IAM instance profile", "the provided execution role does not have permissions",
    # Azure
    "PrincipalNotFound", "does not exist in the directory",
  ]
}

# Google
error "lag" {
  status = [400]
  regex  = ["Service account [^ ]+ does not exist"]
}

error "lag" {
  providers = ["aws"]
  text = [
    # https://github.com/terraform-aws-modules/terraform-aws-rds/issues/393
    "IAM role ARN value is invalid or does not include the required permissions",
    # https://github.com/hashicorp/terraform-provider-aws/issues/4233
    "CodeBuild is not authorized to perform: sts:AssumeRole",
    # https://github.com/hashicorp/terraform-provider-aws/issues/29737
    "given CloudWatch Logs permission to assume the provided role",
    # https://github.com/hashicorp/terraform-provider-aws/issues/17049
    "Could not deliver test message to specified Firehose stream",
    # https://github.com/go-to-k/cdkd/issues/2783
    "IAM Role is not authorized to access the Log Destination",
    # https://github.com/go-to-k/cdkd/pull/950
    "nor the regional one is authorized to assume the provided role",
    # https://github.com/milliHQ/terraform-aws-next-js/issues/235
    "Unable to validate the following destination configurations",
    # https://github.com/hashicorp/terraform-provider-aws/issues/29080
    "WAFUnavailableEntityException",
  ]
}

error "lag" {
  types = ["aws_route", "aws_ec2_transit_gateway_route*"]
  regex = [
    # https://github.com/hashicorp/terraform-provider-aws/issues/10025
    "InvalidTransitGatewayID\\.NotFound",
    # https://github.com/hashicorp/terraform-provider-aws/issues/29178
    "IncorrectState: tgw-attach-[^ ]+ is in invalid state",
  ]
}

error "lag" {
  providers = ["google", "google-beta"]
  status    = [400, 403]
  text = [
    # https://github.com/hashicorp/terraform-provider-google/issues/8214
    "If you enabled this API recently",
    # https://github.com/pulumi/pulumi-gcp/issues/1290
    "If you recently started to use Eventarc",
    # https://github.com/konstructio/kubefirst/issues/1760
    "Identity Pool does not exist",
  ]
}

error "lag" {
  types  = ["google_monitoring_alert_policy"]
  status = [404]
  text = [
    # https://github.com/hashicorp/terraform-provider-google/issues/11102
    "If a metric was created recently",
    # https://github.com/GoogleCloudPlatform/gke-monitoring-tutorial/issues/40
    "The metric referenced by the provided filter is unknown",
  ]
}

error "lag" {
  providers = ["azurerm"]
  status    = [400, 403]
  text = [
    # https://github.com/hashicorp/terraform-provider-azurerm/issues/23927
    "ForbiddenByRbac",
    # https://github.com/Azure/azure-rest-api-specs/issues/9467
    "AuthorizationPermissionMismatch",
    # https://github.com/Azure/Enterprise-Scale/issues/902
    "If the management groups hierarchy changed recently",
    # https://github.com/hashicorp/terraform-provider-azurerm/issues/22210
    "Couldn't find a metric named",
  ]
}

# The provider looks the role up before it writes.
# https://github.com/hashicorp/terraform-provider-azurerm/issues/10602
error "lag" {
  types = ["azurerm_role_assignment"]
  text  = ["Role Definition List: could not find role"]
}

# https://github.com/hashicorp/terraform-provider-azuread/issues/611
error "lag" {
  types  = ["azuread_service_principal"]
  status = [403]
  text   = ["the backing application of the service principal being created"]
}

# A new namespace gets its default account a moment later.
# https://github.com/kubernetes/kubernetes/issues/66689
error "lag" {
  providers = ["kubernetes"]
  regex     = ["is forbidden: error looking up service account [^ ]+ serviceaccount [^ ]+ not found"]
}

# https://github.com/hashicorp/terraform-provider-vault/issues/677
# https://github.com/hashicorp/terraform-provider-vault/pull/1955
error "lag" {
  providers = ["vault"]
  status    = [400]
  text      = ["from non-versioned to versioned data"]
}

# Each of these writes sets something in a repository that may be new, and sending it twice makes nothing twice.
# https://github.com/integrations/terraform-provider-github/issues/195
# https://github.com/integrations/terraform-provider-github/issues/983
# https://github.com/integrations/terraform-provider-github/issues/577
error "lag" {
  types = ["github_team_repository", "github_branch_protection_v3", "github_branch_default"]
  regex = ["\\b(PUT|PATCH) https?://[^ ]+: 404 "]
}

# A new compartment is not known to every service at once.
# https://github.com/oracle/terraform-provider-oci/issues/109
# https://github.com/oracle/terraform-provider-oci/issues/1356
error "lag" {
  providers = ["oci"]
  regex     = ["404-NotAuthorizedOrNotFound, .* Operation Name: (Create|Launch)"]
}

# Providers try these for minutes themselves, so a try alone would only double the time to a failure.
error "permanent" {
  status = ["4xx"]
  text   = ["DependencyViolation", "has a dependent object", "resourceInUseByAnotherResource"]
}

error "expired" {
  status = [401]
}

error "expired" {
  text = ["ExpiredToken", "ExpiredTokenException", "RequestExpired", "token has expired", "token is expired"]
}

# Nothing was reached.
error "refused" {
  text = ["connection refused", "no such host"]
  unless { status = ["5xx", 404] }
}

# Kubernetes' words for a 400, a 403 and a 422.
error "refused" {
  providers = ["kubernetes"]
  text      = ["the server rejected our request", "is forbidden:", "is invalid:"]
}
