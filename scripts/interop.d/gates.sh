# shellcheck shell=bash
# The writers of other bills of materials and of VEX, and a reader of summaries.
need_conda scanners syft=1.44 osv-scanner=2.2.2
need_conda vex vexctl=0.4.1
need_npm cdxgen --omit=optional @cyclonedx/cdxgen@12.8.9
need_conda cosign cosign=3.0.4
