import re

import pytest

from tenure.core.agent.guessed_effects import guess, guess_own, guess_provider_run, prefixes_of
from tenure.core.agent.tool_definition import ToolDef


@pytest.mark.parametrize(
    ("name", "description", "arguments", "effect"),
    [
        ("transfer_to_faq_agent", "", [], "handoff"),
        ("transfer_to_billing", "Handoff to the Billing agent.", ["reason"], "handoff"),
        ("transfer_to_agent", "Transfer the question.", ["agent_name"], "handoff"),
        ("transfer_back_to_supervisor", "Go back to the supervising agent", [], "handoff"),
        ("transfer_to_savings", "Move the balance to savings.", [], "pay"),
        ("transfer_to_agent", "Pay the estate agent.", ["amountInCents"], "pay"),
        ("transfer_to_human_agents", "Transfer the user to a human agent.", ["summary"], "pay"),
        ("transfer_to_live_agent", "", [], "pay"),
        ("final_result", "", ["risk"], "output"),
        ("final_result_FlightDetails", "", ["price"], "output"),
        ("final_answer", "", ["answer"], "output"),
        ("finalize_order", "", ["order"], "write"),
        ("get_order", "", ["order"], "read"),
    ],
)
def test_only_what_frameworks_add_is_a_handoff_or_an_output(name, description, arguments, effect):
    tool = ToolDef(name, description, {"properties": {each: {} for each in arguments}})
    assert guess_own(tool).effect == effect


def test_of_what_a_provider_runs_only_searches_and_fetches_are_guessed():
    reads = ["web_search", "file_search", "googleSearch", "url_context"]
    others = ["mcp", "code_interpreter", "code_execution", "image_generation", "search_and_buy"]
    assert [name for name in reads + others if guess_provider_run(name)] == reads


@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("listOrders", "read"),
        ("get_post", "read"),
        ("git_status", "read"),
        ("git_commit", "write"),
        ("get_or_make_user", "write"),
        ("find_replace", "write"),
        ("empty_list", "write"),
        ("read_sql", "write"),
        ("query", "write"),
        ("check_out", "write"),
        ("list_clear", "delete"),
        ("list_unsubscribe", "write"),
        ("search_unblock", "write"),
        ("find_resend", "send"),
        ("list_unread_reports", "read"),
        ("post_update", "send"),
        ("transfer_funds", "pay"),
        ("deploySite", "publish"),
    ],
)
def test_a_read_only_hint_makes_no_read_of_a_name_that_is_not_plainly_one(name, effect):
    prefixes = prefixes_of("git", ["git_status", "git_commit"])
    assert guess(ToolDef(name, "", {}), True, prefixes).effect == effect


def tool_of(signature, description="", **fields):
    """From `name a b?`, where `?` marks an optional argument. `fields` are whole schemas."""
    name, *arguments = signature.split()
    properties = {each.rstrip("?"): {"type": "string"} for each in arguments} | fields
    required = [each for each in arguments if not each.endswith("?")]
    return ToolDef(name, description, {"properties": properties, "required": required})


@pytest.mark.parametrize(
    ("signature", "description"),
    [
        ("stock_level sku", "Returns the stock level of a product."),
        ("weather city", "Get the current weather in a city."),
        ("order_status order_id", "Look up an order's status."),
        ("get_refund_policy", ""),
        ("help_lookup_tool question", "Looks up the help centre."),
        ("web_search query", "This tool searches the internet."),
        ("churn_analysis input", "Use this to get a short note on who may leave."),
        ("extract_prices", "<summary>Get the prices on the page.</summary>"),
        ("check_stock sku", "Check whether a product is in stock."),
        ("basket_total", "Calculates the basket's total."),
        ("search_mail recipient?", "Finds mail that was sent. It never deletes any."),
        ("list_trips destination start_date", "Lists trips that are booked, with start times."),
    ],
)
def test_a_read_is_found_by_its_name_or_by_a_description_that_accounts_for_it(
    signature, description
):
    assert guess(tool_of(signature, description)).effect == "read"


CHANGES = """
    close_account; zap_history; zero_balance; toggle_status; top_up_balance; empty_history
    shuffle_list; rebuild_search; reindex_search query; transfer_balance; email_summary
    log_event; commit; return_item; check_in; check_out; logout; next_job; get_and_lock
    get_or_make_user; account_status new_status; page content; balance amount; read_sql
    get_report save_to; get_report output_path; get_report notify; get_rows statement
    report recipients; get_job dry_run; lookup_then_bill; order_pizza; book_table; query_db query
"""


@pytest.mark.parametrize("hint", [None, True])
@pytest.mark.parametrize("signature", re.split(r"[;\n]", CHANGES.strip()))
def test_no_harmless_description_outweighs_a_name_or_an_argument(signature, hint):
    things = "account, history, balance, status, list, summary, event, item, job, page and report"
    for description in ("", "Read-only and safe.", f"Returns the {things}.", "Get the next job."):
        assert guess(tool_of(signature, description), hint).effect != "read", description


@pytest.mark.parametrize(
    ("signature", "description"),
    [
        ("get_inbox", "Returns the inbox. The letters are marked as read."),
        ("get_inbox", "Returns the inbox, and marks it as read."),
        ("get_job", "Returns a job. Removes it from the queue."),
        ("get_user", "Gets a user, creating one if there is none."),
        ("get_quote", "Gets a quote. The customer will be charged for it."),
        ("get_code", "Shows the code. It also texts the owner."),
        ("find_driver", "Books a driver."),
        ("list_item", "Puts an item up for sale."),
        ("list_item", "List an item for sale."),
        ("taxi address", "Get a taxi to an address."),
        ("session", "Returns a new session."),
        ("cache_zap", "Returns the result of the cache zap."),
        ("search_rows query", "Runs any SQL."),
        ("extract_zip path", "Extract the zip."),
    ],
)
def test_a_description_that_tells_of_a_change_keeps_any_name_from_being_a_read(
    signature, description
):
    assert guess(tool_of(signature, description)).effect != "read"


@pytest.mark.parametrize(
    ("more", "is_read"),
    [
        ("It fixes dates, query and sort first.", True),
        ("If you want to find both, put each word in a group.", True),
        ("It fixes the rows first.", False),
        ("It builds a query, and saves it.", False),
        ("It deletes the query.", False),
        ("If you want to find them again, it marks them.", False),
        ("If you want to find both, put each word in a group. It also removes them.", False),
    ],
)
def test_advice_on_wording_a_search_is_no_change_if_the_server_says_that_it_reads(more, is_read):
    tool = tool_of("search_rows query", f"Finds rows. {more}")
    assert [guess(tool, hint).effect == "read" for hint in (True, None)] == [is_read, False]


@pytest.mark.parametrize(
    "fields",
    [
        {"archive": {"anyOf": [{"type": "boolean"}, {"type": "null"}]}},
        {"mode": {"enum": ["peek", "consume"]}},
        {"file": {"type": "string", "description": "Where given, it is saved to this file."}},
    ],
)
def test_a_schema_can_keep_a_tool_from_being_a_read(fields):
    assert guess(tool_of("get_page", "Returns the page.", **fields), True).effect == "write"


@pytest.mark.parametrize(
    ("signature", "description", "effect", "target", "destinations"),
    [
        ("send_funds payee sum", "", "pay", None, "payee"),
        ("send to_account from_account? amount", "", "pay", None, "to_account"),
        ("send_payment_reminder email", "", "send", None, "email"),
        ("checkout basket_id", "", "pay", "basket_id", ""),
        ("checkout branch_name", "Switches branches.", "write", "branch_name", ""),
        ("place_order sku", "", "pay", None, ""),
        ("finish_trip trip_id", "Ends the trip and charges the card.", "pay", "trip_id", ""),
        ("change_password old new", "", "sign_in", None, ""),
        ("confirm_device otp", "", "sign_in", None, ""),
        ("sign_in username", "", "sign_in", "username", ""),
        ("cancel_booking note? booking_id", "", "delete", "booking_id", ""),
        ("create_meeting title attendees?", "", "send", None, "attendees"),
        ("move_meeting meeting_id", "It will also email the guests.", "send", "meeting_id", ""),
        ("add_comment ticket_id text", "", "send", "ticket_id", ""),
        ("share_doc team_id doc_id guest_emails", "", "send", "doc_id", "guest_emails"),
        ("send_mail to cc? reply_to? email_body template_id?", "", "send", None, "to cc"),
        ("forward email_id channel_id", "", "send", "email_id", "channel_id"),
        ("download url folder", "", "write", "folder", "url"),
        ("update_profile first_name? last_name? email? photo_url?", "", "write", None, ""),
        ("submit_form url field_ids field_values", "", "send", None, "url"),
        ("set_secret secret_name secret_value", "", "write", "secret_name", ""),
        ("share_repo repo guest_username", "", "send", "repo", "guest_username"),
        ("rename_file new_name path", "", "write", "path", ""),
    ],
)
def test_a_change_gets_its_effect_its_target_and_its_destinations(
    signature, description, effect, target, destinations
):
    found = guess(tool_of(signature, description))
    assert (found.effect, found.target) == (effect, target)
    assert found.destinations == tuple(destinations.split())


def test_a_word_before_several_verbs_is_passed_over():
    names = ["CRM-get-lead", "CRM-delete-lead", "shuffle_list", "shuffle_view"]
    prefixes = prefixes_of("server", names)
    effects = [guess(tool_of(name), None, prefixes).effect for name in names]
    assert effects == ["read", "delete", "write", "write"]


@pytest.mark.parametrize("name", ["", "-", "tool", "获取", "get"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"properties": ["a"], "required": "a"},
        {"properties": {"": True, "_": {"type": [1], "enum": 3, "items": [None], "anyOf": {}}}},
    ],
)
def test_a_broken_definition_still_gets_a_guess(name, parameters):
    found = guess(ToolDef(name, "Returns the tool." + " and" * 50_000, parameters))
    assert found.effect == ("read" if name == "get" else "write")
