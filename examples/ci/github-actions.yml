# Evaluates the agent in each pull request. Copy it to .github/workflows/.
name: Evaluate the agent
on: pull_request
permissions:
  contents: read
jobs:
  evaluate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Tenure
        run: pip install "git+$TENURE_REPOSITORY"
        env:
          TENURE_REPOSITORY: ${{ vars.TENURE_REPOSITORY }}
      - name: Evaluate
        run: >-
          tenure eval run --file agent.yaml --cases cases.jsonl --k 3 --require draft --max-cost 5
          --junit results.xml --markdown "$GITHUB_STEP_SUMMARY"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
