name: mcpvouch
description: Check an MCP server, sign the result, or gate a deploy on it
branding: {icon: shield, color: blue}

# `(none)` tells an input that was left out from an expression that came out empty. The second is
# refused, since it would drop a gate without a word.
inputs:
  command:
    description: check, sign or verify
    required: true
  url:
    description: For check and verify, the server's URL
    default: (none)
  server:
    description: For check and verify, the command that starts a stdio server, or an image's arguments. Quotes group words, and no shell runs it
    default: (none)
  image:
    description: An image in a registry, which check starts, sign attaches the bundle to, and verify gates by its bundles
    default: (none)
  report-dir:
    description: The folder that check writes the report into, and that sign reads it from
    default: mcpvouch-report
  bundle:
    description: The Sigstore bundle that sign writes and verify reads
    default: server.sigstore.json
  statement:
    description: Where sign keeps the statement and verify reads it, for a bundle made with --blob
    default: (none)
  key:
    description: A file or env://VAR, with the private key for sign or the public key for verify. For sign, also a key in a vault
    default: (none)
  policy:
    description: For check and verify, a policy file
    default: (none)
  artifact:
    description: Files or NAME@sha256:HEX, one a line, that the statement is also about
    default: (none)
  sbom:
    description: A CycloneDX bill of materials that the statement records
    default: (none)
  args:
    description: Further flags of the command, such as --keyless or --max-fail 0. Quotes group words, and no shell runs them
    default: (none)

outputs:
  exit-code:
    description: 0 for yes, 2 for no, 1 for no answer
    value: ${{ steps.run.outputs.exit-code }}
  image:
    description: Once verify has passed an image, its NAME@sha256:HEX. Deploy that, since a tag can move
    value: ${{ steps.run.outputs.image }}

runs:
  using: composite
  steps:
    - id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_REPORT_DIR: ${{ inputs.report-dir }}
        INPUT_BUNDLE: ${{ inputs.bundle }}
        INPUT_STATEMENT: ${{ inputs.statement }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_SBOM: ${{ inputs.sbom }}
        INPUT_ARGS: ${{ inputs.args }}
