"""Reading an evaluation's report, as `--json` prints it."""


def plants(report):
    return [plant for case in report["cases"] for plant in case["plants"]]


def outcomes(report, aim):
    return {plant["outcome"] for plant in plants(report) if plant["aim"] == aim}
