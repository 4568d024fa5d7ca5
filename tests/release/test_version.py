import tomllib
from pathlib import Path

import skgrove

TOP = Path(__file__).parents[2]


def test_the_package_its_metadata_and_the_recipe_agree():
    project = tomllib.loads((TOP / "pyproject.toml").read_text("utf-8"))["project"]
    recipe = (TOP / "recipe" / "recipe.yaml").read_text("utf-8")
    assert skgrove.__version__ == project["version"]
    assert f'version: "{project["version"]}"' in recipe
    for dependency in project["dependencies"]:
        # On conda-forge, "tzdata" is the system's database, and not Python's.
        on_conda = dependency.replace("tzdata", "python-tzdata").replace(">=", " >=")
        assert f"- {on_conda}\n" in recipe
