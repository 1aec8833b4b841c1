//! What `-target` and `-exclude` take, and what that selects.

use settle_address::{Glob, ResourceInstance, Selector, Target};

const INSTANCES: [&str; 14] = [
    "iam_role.x",
    "iam_user.y[0]",
    "data.iam_role.x",
    r#"record.cert["*.example.com"]"#,
    r#"record.cert["www.example.com"]"#,
    r#"web.x["prod-a.b"]"#,
    r#"web.x["prod-"]"#,
    "module.x.bucket.logs",
    "module.app_a[1].bucket.logs",
    "module.app_a[1].module.db.bucket.dump",
    r#"module.env["prod-eu"].db.main"#,
    r#"module.env["prod-eu"].module.db.data.db.main"#,
    r#"module.env["dev"].db.main"#,
    r#"web.x["a\"]*"]"#,
];

fn selected(selector: &Selector) -> Vec<usize> {
    let is_selected = |position: &usize| {
        let instance: ResourceInstance = INSTANCES[*position].parse().expect("an address");
        match selector {
            Selector::Address(target) => target.contains(&instance),
            Selector::Glob(glob) => glob.contains(&instance),
        }
    };
    (0..INSTANCES.len()).filter(is_selected).collect()
}

#[test]
fn what_each_form_selects() {
    let cases: &[(&str, &[usize])] = &[
        ("iam_*.*", &[0, 1]),
        ("*.x", &[0, 5, 6, 13]),
        ("*.*", &[0, 1, 3, 4, 5, 6, 13]),
        ("*m_*e*.*", &[0, 1]),
        ("iam_r*role.x", &[]),
        ("resource.*.y", &[1]),
        ("resource.data.*", &[]),
        ("data.*.*", &[2]),
        ("iam_role.x[*]", &[0]),
        ("*.*[0]", &[1]),
        ("*.*[0*]", &[]),
        ("web.x[prod-*]", &[5, 6]),
        (r#"web.x["a\"]"*]"#, &[13]),
        (r#"record.cert[*".example.com"]"#, &[3, 4]),
        (r#"record.cert["*.example.com"]"#, &[3]),
        (r#"record.*["*.example.com"]"#, &[3]),
        (r#"record.cert["*"*]"#, &[3]),
        (r#"record.cert["*"]"#, &[]),
        ("iam_role.x /* all */", &[0]),
        ("module.app_*", &[8, 9]),
        ("module.app_*.**", &[8, 9]),
        ("module.*", &[7, 8, 9, 10, 11, 12]),
        ("module.*.bucket.*", &[7, 8]),
        ("module.*[1].module.*", &[9]),
        ("module.env[*].db.main", &[10, 12]),
        ("module.env.db.*", &[10, 12]),
        ("module.env.db.main", &[]),
        ("module.env[prod-*]", &[10, 11]),
        (r#"module.env["prod-*"]"#, &[]),
        ("**.bucket.*", &[7, 8, 9]),
        ("**.iam_role.x", &[0]),
        ("**.module.db", &[9, 11]),
        ("**.data.*.*", &[2, 11]),
        ("module.app_a.**.bucket.*", &[8, 9]),
    ];
    for (text, expected) in cases {
        let selector: Selector = text.parse().unwrap();
        assert_eq!(selected(&selector), *expected, "{text}");
        let stored = serde_json::to_value(&selector).unwrap();
        assert_eq!(serde_json::from_value::<Selector>(stored).unwrap(), selector, "{text}");
    }
}

#[test]
fn what_is_neither_an_address_nor_a_glob() {
    let shapes = ["*", "**", "**.**", "**.*", "a*", "*.*.*", "a.b.*", "data.*", "module.*.*", "*.", ".*", "a*..b"];
    let names = ["a**.b", "module.**", "a.**", "**[0].a.b", "a[*].b", "a*.b c", "a?.*", r#""a".*"#];
    let keys = ["a.*[]", "a.*[b]", "a.*[0][1]", "a.b[*", "a.b[*.example.com]", "a.b[/api/*]", r#"a.b[*"c]"#];
    for text in shapes.iter().chain(&names).chain(&keys).chain(&[r#"a.b[*"${c}"]"#, r#"a.b["c"d*]"#]) {
        assert!(text.parse::<Selector>().is_err(), "{text}");
    }
    for text in ["a.*", "a.b[*]", "module.a*"] {
        assert!(text.parse::<Target>().is_err(), "{text}");
    }
}

#[test]
fn quoted_stars_have_a_wild_form() {
    for (text, expected) in [
        (r#"module.env["prod-*"]"#, Some("module.env[prod-*]")),
        (r#"a.b["*.example.com"]"#, Some(r#"a.b[*".example.com"]"#)),
        (r#"module.m["*"].data.a.*["c"]"#, Some(r#"module.m[*].data.a.*["c"]"#)),
        (r#"a.b["c"]"#, None),
        ("a.b[c*]", None),
    ] {
        let wild = text.parse::<Selector>().unwrap().with_wild_keys();
        assert_eq!(wild.map(|it| it.to_string()).as_deref(), expected);
    }
}

#[test]
fn a_key_that_is_not_known_matches_by_its_kind() {
    let glob: Glob = "module.env[prod-*].a.b[2]".parse().unwrap();
    for (instance, known, expected) in [
        (r#"module.env[""].a.b[0]"#, 0, true),
        ("module.env[0].a.b[0]", 0, false),
        (r#"module.env[""].a.b"#, 0, false),
        (r#"module.env["prod-a"].a.b[0]"#, 1, true),
        (r#"module.env["dev"].a.b[0]"#, 1, false),
        (r#"module.env["prod-a"].a.b[0]"#, 2, false),
    ] {
        assert_eq!(glob.could_match(&instance.parse().unwrap(), known), expected, "{instance}");
    }
}

/// With backtracking, neither would ever end.
#[test]
fn many_stars_are_cheap() {
    let deep = format!("{}a.b", "module.m.".repeat(60));
    let long = format!("a.{}", "b".repeat(200));
    for (glob, instance) in
        [(format!("{}module.n.a.b", "**.module.m.".repeat(30)), deep), (format!("a.{}c*", "*b*b".repeat(40)), long)]
    {
        assert!(!glob.parse::<Glob>().unwrap().contains(&instance.parse().unwrap()));
    }
}
