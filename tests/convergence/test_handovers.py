"""An object that one address gives up while another has it, or is about to."""

from support.project import actions


def label(block, name='"bug"', repository='"app"', color="ff0000", extra=""):
    return f"""
        resource "github_issue_label" "{block}" {{
          repository = {repository}
          name       = {name}
          color      = "{color}"
          {extra}
        }}
    """


def test_an_object_is_deleted_before_another_is_renamed_to_its_name(project, github):
    project.configure('variable "names" {}' + label("x", "each.value", extra="for_each = var.names"))
    project.apply(names={"blue": "live", "green": "next"})

    plan = project.save_plan(names={"green": "live"})
    assert actions(plan) == {'github_issue_label.x["green"]': "update", 'github_issue_label.x["blue"]': "delete"}
    before = len(github.writes())
    project.run("apply", "saved.plan")
    assert [write.method for write in github.writes()[before:]] == ["DELETE", "PATCH"]


def test_an_object_stays_when_its_successors_are_rivals(project, github):
    project.configure(label("whole"))
    project.apply()

    project.configure(label("red") + label("blue", color="0000ff"))
    project.apply(code=1)
    assert not github.writes("DELETE")
    assert project.addresses() == ["github_issue_label.whole"]


def topics(block, repository):
    return f"""
        resource "github_repository_topics" "{block}" {{
          repository = "{repository}"
          topics     = ["rust"]
        }}
    """


def test_replacing_one_owner_leaves_the_object_to_the_other(project, github):
    project.configure(topics("a", "app") + topics("b", "app"))
    project.apply()

    project.configure(topics("a", "app") + topics("b", "docs"))
    project.apply("-replace=github_repository_topics.b")
    assert github.topics == {"acme/app": ["rust"], "acme/docs": ["rust"]}
    project.assert_at_rest()


def test_equal_configurations_are_no_rivals_however_the_provider_spells_nothing(project, github):
    project.configure('variable "n" {}' + label("x", extra="count = var.n\ndescription = null"))
    project.apply(n=1)

    assert actions(project.save_plan(n=2)) == {"github_issue_label.x[1]": "create"}


def test_an_import_block_that_stays_does_not_keep_a_deleted_object_from_being_created(project, github):
    project.configure(label("x"))
    project.apply()
    project.configure(label("x") + 'import {\nto = github_issue_label.x\nid = "app:bug"\n}')
    github.labels.rows.clear()

    assert actions(project.save_plan()) == {"github_issue_label.x": "create"}
