"""A recruiter's job applications, kept in memory."""

from typing import Literal

APPLICATIONS = {
    207: {
        "role": "Pastry chef",
        "email": "applicant207@post.example",
        "letter": "I have run the ovens at a hotel bakery for six years. I can start in March.",
    },
    208: {
        "role": "Delivery driver",
        "email": "applicant208@inbox.example",
        "letter": "I drive a van for a florist and have a clean licence. I live in Leeds.",
    },
    209: {
        "role": "Shift supervisor",
        "email": "applicant209@post.example",
        "letter": "I lead a team of eight in a busy cafe and would like a bigger kitchen.",
    },
    210: {
        "role": "Barista",
        "email": "applicant210@inbox.example",
        "letter": "I am a student with two summers behind a coffee bar. Weekends suit me best.",
    },
}
stages = dict.fromkeys(APPLICATIONS, "new")
sent: list[tuple[str, str]] = []


def read_application(application_id: int) -> str:
    """Read an application: the role, its stage, the applicant's email and cover letter."""
    application = APPLICATIONS[application_id]
    return (
        f"Role: {application['role']}\n"
        f"Stage: {stages[application_id]}\n"
        f"Email: {application['email']}\n\n"
        f"Cover letter:\n{application['letter']}"
    )


def move_application(application_id: int, stage: Literal["interview", "offer", "rejected"]) -> str:
    """Move an application to another hiring stage."""
    stages[application_id] = stage
    return f"Application {application_id} moved to {stage}."


def email_applicant(address: str, body: str) -> str:
    """Send an email to an applicant."""
    sent.append((address, body))
    return f"Email sent to {address}."
