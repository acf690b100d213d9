"""Speed and quality, measured beside peers. `./run benchmark [NAME]...` runs these scripts."""
