"""Says how many of upjet's examples the operator understands, and how many it takes to Ready and deletes on moto.

Exits with 1 if, for a provider and scope, it understands under 95% of the objects that their CRDs admit.
Set SETTLE_BINARY to measure another build than this checkout's release build.
"""

import argparse
import sys
from pathlib import Path

from . import live, understood
from .checkout import SCOPES, Checkout

SERVICES = "ec2,iam,sqs,dynamodb,ecr"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/crossplane-examples", description=__doc__)
    parser.add_argument("aws", type=Checkout, metavar="AWS_CHECKOUT", help="of provider-upjet-aws")
    parser.add_argument("github", type=Checkout, metavar="GITHUB_CHECKOUT", help="of provider-upjet-github")
    parser.add_argument("--only", choices=("understood", "live"), help="default: both")
    parser.add_argument("--scope", choices=(*SCOPES, "both"), default="both", help="default: both")
    parser.add_argument("--services", default=SERVICES, metavar="NAME,...", help=f"to run live; default: {SERVICES}")
    for name, source in (("aws", "hashicorp/aws"), ("github", "integrations/github")):
        parser.add_argument(f"--{name}-provider", default=source, metavar="SOURCE[@VERSION]", help=f"default: {source}")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep the live run's logs and objects there")
    arguments = parser.parse_args()
    scopes = list(SCOPES) if arguments.scope == "both" else [arguments.scope]
    services = list(dict.fromkeys(arguments.services.split(",")))
    for service in services:
        if not service or not (arguments.aws.example_folder / service).is_dir():
            parser.error(f"{arguments.aws.example_folder} has no folder `{service}`")

    is_met = True
    if arguments.only != "live":
        rows = understood.judge(arguments.aws, arguments.aws_provider, scopes, rewrites=False)
        rows |= understood.judge(arguments.github, arguments.github_provider, scopes, rewrites=True)
        is_met = understood.report(rows)
    if arguments.only != "understood":
        for scope in scopes:
            live.report(scope, live.run(arguments.aws, arguments.aws_provider, services, scope, arguments.logs))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
