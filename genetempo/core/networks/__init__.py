"""Co-expression networks, their modules, and the distances between networks."""

TITLE = "Co-expression networks"
ALGORITHMS = {
    "coexpression": "coexpression",
    "network_modules": "modules",
    "network_distance": "distance",
}
