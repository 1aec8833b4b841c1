"""Objects of the kinds in `crossplane`."""

import json

from .estate import Estate
from .managed import CREATE_PENDING, CREATE_SUCCEEDED, EXTERNAL_NAME, FINALIZER, Managed

REGION = {"region": "eu-west-1"}
TRUST = json.dumps(
    {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}],
    }
)
READING = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:Get*", "Resource": "*"}]}
)
OTHER_ACCOUNT = "222222222222"


def left_behind(
    estate: Estate,
    kind: str,
    name: str,
    external_name: str,
    fields: dict[str, object],
    shown: dict[str, object] | None = None,
) -> Managed:
    """With its annotations, its finalizer and its status. A backup has no status."""
    moments = dict.fromkeys((CREATE_PENDING, CREATE_SUCCEEDED), "2025-01-01T00:00:00Z")
    metadata = {"name": name, "annotations": {EXTERNAL_NAME: external_name} | moments, "finalizers": [FINALIZER]}
    managed = estate.submit(kind, metadata, {"forProvider": fields})
    if shown is not None:
        public = {key: value for key, value in fields.items() if not key.endswith("Ref")}
        conditions = [{"type": name, "status": "True", "reason": "Available"} for name in ("Ready", "Composed")]
        status = {"atProvider": public | {"id": external_name} | shown, "conditions": conditions}
        estate.cluster.request("PATCH", f"{managed.path}/status", {"status": status})
    return managed
