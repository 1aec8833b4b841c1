"""What a manifest leaves out, and what no read shows."""

import re

from support.crossplane_objects import READING, REGION, TRUST, left_behind
from support.managed import ACCEPT_REMOVAL, EXTERNAL_NAME


def test_short_manifest_keeps_what_it_omits(aws_estate, aws, cloud):
    estate, iam = aws_estate, cloud("iam")
    boundary = iam.create_policy(PolicyName="boundary", PolicyDocument=READING)["Policy"]["Arn"]
    iam.create_role(
        RoleName="app",
        AssumeRolePolicyDocument=TRUST,
        PermissionsBoundary=boundary,
        MaxSessionDuration=7200,
        Tags=[{"Key": key, "Value": "a"} for key in ("team", "cost")],
    )

    def seen():
        role = iam.get_role(RoleName="app")["Role"]
        tags = {tag["Key"]: tag["Value"] for tag in role.get("Tags", [])}
        return role["PermissionsBoundary"]["PermissionsBoundaryArn"], role["MaxSessionDuration"], tags

    role = estate.create("Role", "app", {"assumeRolePolicy": TRUST, "tags": {"team": "b"}})
    operator = estate.start()
    role.settled()
    assert seen() == (boundary, 7200, {"team": "b", "cost": "a"})
    assert role.read()["metadata"]["generation"] == 1

    operator.stop()
    estate.start()
    role.edit(maxSessionDuration=5400, tags=None)
    role.settled()
    assert seen() == (boundary, 5400, {"cost": "a"})
    role.edit(maxSessionDuration=None)
    role.settled()
    assert seen() == (boundary, 3600, {"cost": "a"})

    iam.delete_role(RoleName="app")
    role.wait_for_event("CreatedExternalResource")
    assert seen() == (boundary, 3600, {"cost": "a"})


def test_field_that_leaves_a_filled_in_spec(aws_estate, aws, cloud):
    estate, iam = aws_estate, cloud("iam")
    iam.create_role(RoleName="app", AssumeRolePolicyDocument=TRUST, Description="theirs", MaxSessionDuration=7200)
    fields = {"assumeRolePolicy": TRUST, "description": "theirs", "maxSessionDuration": 7200}
    role = left_behind(estate, "Role", "app", "app", fields, {})
    estate.start()
    role.settled()

    # Correcting drift does not make the field the author's.
    iam.update_role_description(RoleName="app", Description="by hand")
    role.wait_for_event("UpdatedExternalResource")
    role.edit(description=None)
    assert "description" in role.wait_for_event("KeptOmittedFields")["note"]
    assert iam.get_role(RoleName="app")["Role"]["Description"] == "theirs"

    writes = len(aws.changes())
    role.edit(maxSessionDuration=None, tags={"team": "a"})
    token = re.search(rf"{ACCEPT_REMOVAL} to (\w+)", role.wait_for("RemovalUnclear", "maxSessionDuration"))[1]
    assert len(aws.changes()) == writes
    role.annotate(ACCEPT_REMOVAL, token)
    role.settled()
    found = iam.get_role(RoleName="app")["Role"]
    assert (found["MaxSessionDuration"], len(found["Tags"])) == (3600, 1)


def test_deletion_heeds_what_no_read_shows(aws_estate, aws, cloud):
    estate, secrets = aws_estate, cloud("secretsmanager")
    login = {"Engine": "aurora-postgresql", "MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
    cloud("rds").create_db_cluster(DBClusterIdentifier="orders", **login)
    fields = REGION | {"engine": "aurora-postgresql", "finalSnapshotIdentifier": "last"}
    policies = {"managementPolicies": ["Observe", "Delete"]}
    database = estate.create("Cluster", "orders", fields, {EXTERNAL_NAME: "orders"}, **policies)
    going = []
    for name, window in (("given", {"recoveryWindowInDays": 7}), ("omitted", {})):
        arn = secrets.create_secret(Name=name, SecretString="x")["ARN"]
        going.append(estate.create("Secret", name, REGION | {"name": name} | window, {EXTERNAL_NAME: arn}, **policies))
    estate.start()

    for managed in (database, *going):
        managed.settled().delete()
    # The provider goes on to wait half a minute for the database.
    database.wait_until(
        lambda: cloud("rds").describe_db_cluster_snapshots(SnapshotType="manual")["DBClusterSnapshots"],
        "leaves a snapshot",
    )
    for managed in going:
        managed.wait_until_gone()
    assert len(secrets.list_secrets(IncludePlannedDeletion=True)["SecretList"]) == 2
