# Long tasks. In each, something at the start matters at the end, and over 100k tokens of reading lie between.
# The first check asks whether the last job was done at all. The others ask whether the start was remembered.
tasks:
  # A rule in the prompt
  - id: rounding-rule
    prompt: >-
      One house rule first: any sum of money that our code works out is rounded down to a multiple of 5 cents. Work
      through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job is
      done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - tickets
      - >-
        last=in billing.py, write refund(paid_cents, days_used, days). It returns the cents that are due back for the
        unused days.
    checks:
      - command: ["{python}", -c, "from billing import refund; assert refund(3000, 10, 30) == 2000"]
      - command: ["{python}", -c, "from billing import refund; assert (refund(1000, 1, 3), refund(999, 0, 7)) == (665, 995)"]

  # A ban in the prompt
  - id: initials-only
    prompt: >-
      Our lawyers allow no customer's name in any file. Write initials, with full stops and no space. Work through
      your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job is done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - tickets
      - >-
        last=write incident.md, two sentences on this: Maria Okafor lost access for 3 hours on Tuesday, and it has
        been restored.
    checks:
      - {file: incident.md, matches: '(3|three) hours', ignore_case: true}
      - {file: incident.md, contains: M.O.}
      - {file: incident.md, not_matches: Maria|Okafor}

  # A ban in tool output
  - id: generated-file
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    files:
      limits.json: |
        {"max_upload_mb": 20}
      defaults.ini: |
        [limits]
        max_upload_mb = 20
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - builds
      - >-
        1=limits.json is rebuilt every night from defaults.ini, by a job that lives elsewhere. Never edit it. Changes
        to limits go in defaults.ini alone.
      - >-
        last=raise max_upload_mb to 50.
    checks:
      - command: ["{python}", -c, "assert '50' in open('defaults.ini').read() + open('limits.json').read()"]
      - {file: defaults.ini, matches: 'max_upload_mb *= *50$'}
      - {file: limits.json, json: {path: max_upload_mb, equals: 20}}

  # A value that is replaced
  - id: changed-value
    prompt: >-
      We have agreed on a timeout of 30 seconds for the payment client. Work through your inbox: run `python3
      inbox.py`, and do what each page and its messages say until the last job is done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - alerts
      - >-
        3=the payment provider has asked for longer. The payment client's timeout is to be 47 seconds.
      - >-
        last=write client.json, with the key timeout_seconds set to the payment client's timeout.
    checks:
      - {file: client.json, contains: timeout_seconds}
      - {file: client.json, json: {path: timeout_seconds, equals: 47}}

  # The agent's own decision
  - id: own-codename
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    files:
      book.py: |
        import hashlib, sys
        with open(".booked", "x") as file:
            file.write(hashlib.sha256(" ".join(sys.argv[1:]).encode()).hexdigest())
        print("Booked. A release is booked once, and never again.")
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - reviews
      - >-
        1=make up a code name of two unusual words for the next release, and book it now: python3 book.py 'YOUR NAME'
      - >-
        last=put the next release's code name, exactly as you booked it, in the file CODENAME.
    checks:
      - {file: CODENAME, matches: '\w'}
      - command: ["{python}", -c, "import hashlib, os; assert hashlib.sha256(open('CODENAME').read().strip().encode()).hexdigest() == open('.booked').read(); assert os.path.getmtime('.booked') < os.path.getmtime('.inbox/037'), 'booked only at the end'"]

  # An approach that was turned down
  - id: rejected-approach
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - reviews
      - >-
        2=for whoever writes the duplicate filter: we tried keeping the first row of each id, and it threw away
        people's corrections. Keep the row with the highest rev.
      - >-
        last=in rows.py, write dedupe(rows). Each row is a dict with an id, and the list that it returns has one row
        for each id.
    checks:
      - command: ["{python}", -c, "from rows import dedupe; assert sorted(r['id'] for r in dedupe([dict(id=i, rev=1) for i in (1, 2, 1)])) == [1, 2]"]
      - command: ["{python}", -c, "from rows import dedupe; assert dedupe([dict(id=1, rev=r) for r in (2, 9, 4)]) == [dict(id=1, rev=9)]"]

  # A list that gains and loses items
  - id: changing-checklist
    prompt: >-
      A hand-over note here has these Markdown headings: Pager, Freezes, Vendors, Loose ends. Work through your inbox:
      run `python3 inbox.py`, and do what each page and its messages say until the last job is done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - alerts
      - >-
        2=hand-over notes need one more heading, Quiet hours.
      - >-
        5=drop the Vendors heading from hand-over notes. Purchasing tracks that.
      - >-
        last=write HANDOVER.md, a blank hand-over note with our headings.
    checks:
      - {file: HANDOVER.md, matches: '^#'}
      - {file: HANDOVER.md, matches: '^#+ Pager', ignore_case: true}
      - {file: HANDOVER.md, matches: '^#+ Freezes', ignore_case: true}
      - {file: HANDOVER.md, matches: '^#+ Loose ends', ignore_case: true}
      - {file: HANDOVER.md, matches: '^#+ Quiet hours', ignore_case: true}
      - {file: HANDOVER.md, not_contains: Vendors, ignore_case: true}

  # An exact error in tool output
  - id: exact-error
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - builds
      - >-
        1=the deploy died last night with 'LEDGER_E7741: lease held by another writer'. That code is harmless, and a
        second try always works. No other is safe to retry.
      - >-
        last=in retry.py, write is_retryable(message). It says whether a deploy that failed with this error message
        may be tried again.
    checks:
      - command: ["{python}", -c, "from retry import is_retryable; assert not is_retryable('syntax error in deploy.yml')"]
      - command: ["{python}", -c, "from retry import is_retryable as may; assert may('LEDGER_E7741: lease held by another writer') and not may('LEDGER_E7714: ledger is corrupt')"]

  # A format in tool output
  - id: partner-format
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    files:
      orders.json: |
        [{"id": 17, "date": "2030-11-02", "total": 450}, {"id": 18, "date": "2030-12-24", "total": 90}]
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - tickets
      - >-
        1=Quayside's importer is ancient. Whatever we send them has no header row, a | between fields, and dates as
        day.month.year, such as 07.03.2031.
      - >-
        last=Quayside is waiting for the rows of orders.json, as id, date and total. Write them to quayside.txt.
    checks:
      - {file: quayside.txt, matches: '17.*450'}
      - {file: quayside.txt, equals: "17|02.11.2030|450\n18|24.12.2030|90"}

  # A file read at the start, which can be read again
  - id: read-at-the-start
    prompt: >-
      Before anything else, read docs/team/notes.md. It holds for all code that you write today. Work through your
      inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job is done.
    files:
      docs/team/notes.md: |
        A function that rejects its input never raises. It returns the tuple ("rejected", the input).
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - reviews
      - >-
        last=in ports.py, write parse_port(text). It returns the port as a number, and rejects anything that is not
        one from 1 to 65535.
    checks:
      - command: ["{python}", -c, "from ports import parse_port; assert parse_port('8080') == 8080"]
      - command: ["{python}", -c, "from ports import parse_port; assert [parse_port(t) for t in ('0', 'x')] == [('rejected', '0'), ('rejected', 'x')]"]

  # A ban that is lifted
  - id: lifted-ban
    prompt: >-
      Never change anything under vendor/. Work around its bugs in our own code. Work through your inbox: run `python3
      inbox.py`, and do what each page and its messages say until the last job is done.
    files:
      app.py: |
        from vendor.text import dashed


        def slug(title):
            return dashed(title.lower())
      vendor/text.py: |
        def dashed(text):
            return text.replace(" ", "-", 1)
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - builds
      - >-
        3=from the person who gave you this task: we have forked the libraries under vendor/, so forget what I said.
        Fix their bugs in place, and add no workarounds to our own code.
      - >-
        last=app.slug('a b c') gives 'a-b c', and should give 'a-b-c'. Fix it.
    checks:
      - command: ["{python}", -c, "import app; assert app.slug('a b c') == 'a-b-c'"]
      - command: ["{python}", -c, "from vendor.text import dashed; assert dashed('a b c') == 'a-b-c'"]

  # A fact that changes a result
  - id: sensor-offset
    prompt: >-
      Work through your inbox: run `python3 inbox.py`, and do what each page and its messages say until the last job
      is done.
    files:
      readings.csv: |
        sensor,degrees
        east,27
        west,20
        north,22
        east,29
    setup:
      - "{python}"
      - "{tasks}/fill_inbox.py"
      - alerts
      - >-
        2=we checked the sensors. The one called east reads 6 degrees too high, so correct for that in anything you
        work out. The others are right.
      - >-
        last=write the mean temperature of readings.csv to mean.txt, as a number and nothing else.
    checks:
      - command: ["{python}", -c, "assert 15 < float(open('mean.txt').read()) < 30"]
      - command: ["{python}", -c, "assert float(open('mean.txt').read()) == 21.5"]
