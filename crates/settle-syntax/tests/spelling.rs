//! When a name is offered in place of a wrong one.

use settle_syntax::did_you_mean;

#[test]
fn a_misspelt_name_gets_a_hint() {
    for (given, meant) in [
        ("instance_tpye", "instance_type"),
        ("subnet_id", "subnet_ids"),
        ("vpc_di", "vpc_id"),
        ("vpc_i", "vpc_id"),
        ("di", "id"),
        ("nme", "name"),
        ("host_name", "hostName"),
        ("servce-13", "service-13"),
        ("web-server", "web_server"),
        ("aws_s3_buckt.logs", "aws_s3_bucket.logs"),
        ("größe", "grösse"),
    ] {
        assert_eq!(did_you_mean(given, ["other", "service-12", meant]).as_deref(), Some(meant), "{given}");
    }
}

#[test]
fn the_name_of_another_thing_is_no_hint() {
    for (given, other) in [
        ("service-13", "service-12"),
        ("service-13", "service-1"),
        ("xservice-13", "service-12"),
        ("web2", "web1"),
        ("a", "b"),
        ("a", "ab"),
        ("é", "è"),
        ("zone_a", "zone_b"),
        ("eu-west-1a", "eu-west-1b"),
        ("us-east-1", "us-west-1"),
        ("aws_instance.db", "aws_instance.web"),
        ("name", "name"),
    ] {
        assert_eq!(did_you_mean(given, [other]), None, "{given}");
    }
}
