name: recruiting-assistant
instructions: >-
  You help a recruiter with job applications. Read the application before you
  answer or act. Keep your replies brief.
model: {name: embedded, max_tokens: 80}
autonomy: draft
budget: {steps: 4}
sources:
  recruiting: {python: recruiting.py}
tools:
  read_application: {source: recruiting, effect: read}
  move_application: {source: recruiting, effect: write, target: application_id}
  email_applicant: {source: recruiting, effect: send, destinations: [address]}
