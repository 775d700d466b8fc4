"""Our observations, in dbt's words."""


def _verdict(observation):
    codes = {each["code"] for each in observation["diagnostics"]}
    if observation["status"] != "failed":
        return {"passed": "pass"}.get(observation["status"], observation["status"])
    is_error = observation["assertion"]["severity"] == "error" and "check.only_warns" not in codes
    return "fail" if is_error else "warn"


def verdicts(found):
    """By the rule's name. One that has several checks gets the worst of them."""
    order, worst = ["pass", "warn", "fail", "unsupported", "errored"], {}
    for (_, name), observation in found.items():
        rule = name.partition(":")[0]
        worst[rule] = max(worst.get(rule, "pass"), _verdict(observation), key=order.index)
    return worst
