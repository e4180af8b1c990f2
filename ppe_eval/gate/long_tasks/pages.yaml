# The bulk of the long tasks. <a|b> is one of those, and <1-9> a number. No remark uses the words of its topic.
tickets:
  prefix: TK
  entry: >-
    <Mon|Tue|Wed|Thu|Fri> <10-18>:<10-59> from <Amara|Bruno|Chen|Dalia|Emil|Farah|Goran|Hana|Ivo|Juno> at
    <Northwind|Larkspur|Quayside|Redfern|Tallow|Vantage> <Labs|Foods|Freight|Dental|Studio>, <starter|team|business> plan,
    <2-240> seats, by <mail|chat|phone>:
  topics:
    getting money back: <We were charged twice|The card was billed after we left|We paid for a month we never used>, so <please return it|I expect it on my statement again|reverse that payment>.
    signing in: <My password is refused|The one-time code never arrives|The reset link has expired> and <I am locked out|nobody here can get past the first screen|I cannot reach my account>.
    speed: <The dashboard|Search|Opening a project> <takes over a minute|crawls every afternoon|spins for ages before it shows anything>, <since last week|on every browser|even on the office line>.
    taking data out: <We need all our records as a spreadsheet|Our auditor wants a copy of every entry|Can I download the whole history> <by Friday|for last year|in one file>?
    a wish for a feature: <It would be lovely to have|Have you thought of adding|My team keeps asking for> <a dark theme|keyboard shortcuts|a calendar view|reminders>.
    praise: <Just a note to say|No problem here, only that|Please tell your people that> <the new editor is a joy|your colleague was wonderful|we could not work without it>.
builds:
  prefix: CI
  entry: >-
    <api|web|worker|billing|search|mobile>/<unit|integration|e2e|package> on <linux|macos|windows>-<1-24>, branch
    <fix|feat|chore>/<cart|login|export|theme|queue>-<100-999>, attempt <1-3>, <40-1900> s, <120-4800> tests collected:
  topics:
    a full disk: <writing the archive|unpacking layers|saving coverage> stopped, <no space left on device|the volume has 0 bytes free|quota exceeded on /var>.
    a lack of memory: <the compiler|the test runner|the bundler> <was killed by the OOM reaper|could not grow its heap|got ENOMEM from the allocator>.
    the network: <fetching packages|cloning a submodule|pulling the image> failed, <name resolution gave up|connection reset by peer|no route to the mirror>.
    a wrong result in a test: <test_totals|test_paging|test_rounding|test_merge> <expected a list and got None|compared unequal dictionaries|asserted true on a false value>.
    code style: <the formatter would change several files|imports are out of order|a line is over the length limit> in <src|tests|scripts>.
    a success: <all steps green|nothing to report|finished with exit 0>, <artifacts uploaded|cache warm|badge updated>.
reviews:
  prefix: RV
  entry: >-
    <mira|olek|priya|quinn|rafa|suki> on <src|lib|app>/<orders|users|reports|sync|media>/<model|views|jobs|client|utils>.py
    line <1-900>, pull request <2000-2999>, round <1-4>, <open|open|outdated|answered>:
  topics:
    security: <This pastes the caller's text into the query|Anyone could pass ../ here|The session cookie ends up in the log>, <which an attacker would love|please fix before merging|that is not safe>.
    performance: <This hits the database once per row|That is quadratic in the number of orders|The whole file is read on every call>, <it will hurt at scale|can we batch it|see the profile>.
    naming: <data2 tells me nothing|tmp is a poor thing to call this|I would call it total and not x>, <a small thing|if you agree|while you are here>.
    missing tests: <Nothing exercises this branch|I see no case for the empty list|Coverage drops here>, <could you add one|it broke once before|please pin it down>.
    concurrency: <Two workers can get here at once|The lock is released too early|Another thread may change it between these lines>, <so one write is lost|rare but real|I saw it last night>.
    documentation: <The docstring still describes the old way|The README should mention this option|A sentence on why would help the next reader>, <no rush|then good to go|thanks>.
alerts:
  prefix: AL
  entry: >-
    <10-23>:<10-59>:<10-59> <eu|us|ap>-<north|south|east|west>-<1-3> <gateway|ledger|catalog|mailer|images>-<10-99>
    severity=<low|medium|high> seen=<1-60>x owner=<platform|payments|growth|data>
  topics:
    a certificate: <TLS handshakes will start failing in|the x509 chain runs out in|renewal of the site's PEM is due in> <2-20> days.
    a backlog of work: <the queue holds|consumers are behind by|waiting jobs have reached> <4000-90000> <and rising|since noon|with no sign of draining>.
    the clock: <NTP offset is|this host runs ahead of its peers by|timestamps drift by> <300-9000> ms.
    a restart: <the process came back up|the pod was recreated|the supervisor relaunched it> <3-30> times <within the hour|overnight|since the deploy>.
    heat: <the intake sensor reads|fans are at maximum and the CPU is at|the rack is up to> <70-99> degrees.
    a backup: <last night's snapshot is missing|the nightly dump was empty|no restore point was written> for <the main database|the uploads|the audit tables>.
