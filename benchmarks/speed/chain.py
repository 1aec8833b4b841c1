"""The configuration of the `chain` workload. Instances of one block cannot refer to each other, so each is a block."""

FIRST = 'resource "null_resource" "link_0" {}\n'


def source(size: int) -> str:
    return FIRST + "".join(link(index) for index in range(1, size))


def link(index: int) -> str:
    previous = f"null_resource.link_{index - 1}.id"
    return f'resource "null_resource" "link_{index}" {{ triggers = {{ previous = {previous} }} }}\n'
