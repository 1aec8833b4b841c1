//! Files with several mistakes. Each line that ends in `#!` is to be blamed, and no other.

use settle_syntax::{Diagnostics, SourceFile, parse_file, parse_intact_items};

fn blamed_lines(name: &str, text: &str) -> Vec<usize> {
    let errors = parse_file(&SourceFile::new(name, text)).expect_err(text);
    errors.iter().filter_map(|error| Some(error.span()?.line())).collect()
}

#[track_caller]
fn check(name: &str, marked: &str) {
    let expected: Vec<usize> =
        marked.lines().zip(1..).filter(|(line, _)| line.ends_with("#!")).map(|(_, n)| n).collect();
    let text = marked.replace("#!", "");
    assert_eq!(blamed_lines(name, &text), expected, "in:\n{marked}");
    assert_eq!(blamed_lines(name, &text.replace('\n', "\r\n")), expected, "with CRLF in:\n{marked}");
}

#[test]
fn a_mistake_hides_no_later_one_and_causes_none() {
    for faulty in [
        "a 1#!",
        "a \"x\"#!",
        "a =#!",
        "a = 1 b = 2#!",
        "a = 1, b = 2#!",
        "a = 1\n  a = 2#!",
        "a = @#!",
        "a = 'x'#!",
        "a = \"open#!",
        "a = [\"open]#!",
        "a = \"${b\"#!",
        "a = \"${b\n  c = 1#!",
        "a = [1, 2\n  c = 1#!",
        "a = f(1,\n  c = 1#!",
        "a = f(\n    [1 2],#!\n  var.b)",
        "a = b ?#!\n    c :\n    d",
        "a =#!\n    k = 1\n    l = 2\n  }",
        "a = [\n    1\n    2,#!\n    3,\n  ]",
        "a = {\n    k 1#!\n    l = 2\n    m = $#!\n    n = \"\\d\"#!\n  }",
        "a = {\n    k = \"\\d\"#!\n    l = 1.2.3#!\n    m = \"%{ if x }\"#!\n    n 1#!\n  }",
        "a = <<E\n${b c}#!\n} \" it's\nE",
        "a = <<E\n${b\nc d#!\nE",
        "a {\n    \"k\" = 1#!\n    \"l\" = 2\n  }",
        "a { b = 1#!\n    c = 2\n  }",
        "a \"l\"#!\n    b 1#!\n  }",
        "a \"l\"#!\n  {\n    b 1#!\n  }",
        "a \"${l}\" {#!\n    b 1#!\n  }",
        "a \"l\" = {#!\n    b = 1\n  }",
    ] {
        check("f", &format!("first {{\n  {faulty}\n  fine = 1\n  wrong#!\n}}\n\nsecond {{\n  wrong = )#!\n}}\n"));
    }
}

#[test]
fn braces_that_do_not_add_up_are_one_mistake() {
    check("f", "a {\n  x = ?#!\n}\nb {#!\n  c {\n  y = 1\n}\nd {\n}\n");
    check("f", "a {#!\n  x = 1\nb {\n  y 1#!\n}\n");
    check("f", "a {\n  x = 1 }#!\nb {\n  y 1#!\n}\n");
    check("f", "a {\n  }\n  x = 1\n}#!\nb {\n  y 1#!\n}\n");
    check("f", "a {\nx = {\nk 1#!\nl = 2\n}\ny = 1\n}\nb {\nz#!\n}\n");
    check("f", "a = ?#!\nb = <<E#!\nc d\n");
}

#[test]
fn json_lists_each_mistake() {
    let lines = [
        "{",
        r#""a": True,#!"#,
        r#""b": {"c": 01},#!"#,
        r#""d": [1, 2,],#!"#,
        r#""e": 1"#,
        r#""f": "x",#!"#,
        r#""g" = 1,#!"#,
        r#""h": "\d",#!"#,
        r#""i": "open,#!"#,
        r#""j": ,#!"#,
        r#""k": [{}, [], null]"#,
        "}",
    ];
    check("f.json", &lines.join("\n"));
    check("f.json", "locals {#!\n  a = 1\n}\nlocals {\n}\n");
}

#[test]
fn only_intact_items_are_kept() {
    let text = "a {\n}\nb {\n  x 1\n}\nc \"l {\n}\nd { x = 1 }\ne {\n  }\n  x = 1\n  f {\n  }\n}\ny = 1\nz = \"\\d\"\n";
    let mut errors = Diagnostics::default();
    let body = parse_intact_items(&SourceFile::new("f", text), &mut errors).unwrap();
    assert!(errors.has_errors());
    assert_eq!(body.blocks.iter().map(|block| &*block.kind).collect::<Vec<_>>(), ["a", "d"]);
    assert_eq!(body.attributes.iter().map(|attribute| &*attribute.name).collect::<Vec<_>>(), ["y"]);
}

#[test]
fn garbage_gives_a_bounded_list() {
    for line in
        ["a b\n", "@\n", "a = (\n", "a = \"\n", "a = <<E\n", "/* ", "}\n", "a = 1\n", "\"\\d\" ", "a \"l\"\n {\n"]
    {
        assert!(blamed_lines("f", &line.repeat(20_000)).len() <= 100, "{line}");
    }
    assert_eq!(blamed_lines("f.json", &"[1 1\n".repeat(20_000)).len(), 100);
}
