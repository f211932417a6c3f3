# This file is the only list of the API's routes. At build time, scripts/generate-routes makes the route tables of
# tarn-portal and tarn-session from these fields of each operation:
#
#   security: []            Anyone may call the route. Without this field, the caller must be signed in.
#   x-tarn-answered-by      "portal" for the portal server, or "session" for the process that runs as the caller.
#   x-tarn-handler          The C function, from portal_handlers.h or session_handlers.h.
#   x-tarn-detail           Optional text for a handler that serves several routes, such as accountd's verb.
#   x-tarn-allows-operator  If true, root's session answers too. Leave it out where a user's files or jobs are concerned.
#
# The script reads lines, so write each of these fields on one line, unquoted, and indented like the others.
# The served /openapi.json leaves out the x-tarn fields.
openapi: 3.1.0
info:
  title: The API of tarn's portal
  version: "1"
  description: >-
    Times are seconds since the epoch, or 0 for none, unless they are ISO 8601 text. A file's path may be any bytes, so
    it stands percent-encoded in answers, ready for a query; ~ is the home. A boolean in a query is true, 1, yes or on,
    or false, 0, no or off. The server checks each call against this file: a value of another type is a 400, and so is
    an unknown field, except in the query of a GET. Answers may gain keys.
servers: [{url: /api/v1}]
security: [{token: []}]
paths:
  /cluster:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_describe
      summary: What the page for signing in needs.
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Cluster'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /status:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: views_status
      summary: The status page's content. With brief, services have no history.
      security: []
      parameters:
        - {name: brief, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /openapi.json:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: pages_openapi
      summary: This file.
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/sign-in:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_sign_in
      x-tarn-detail: password sign in
      summary: Sets the cookie. Where a code is needed and not given, the answer is a second_factor instead.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [user, password]
              properties:
                user: {type: string}
                password: {type: string}
                code: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                properties:
                  second_factor: {$ref: '#/components/schemas/Factor'}
                  recovery_codes: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/sign-out:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_sign_out
      summary: Ends this sign-in or token, and its way into apps.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/forgotten:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: password forgotten
      summary: Mails a link for a new password.
      security: []
      requestBody:
        content: {application/json: {schema: {type: object, required: [email], properties: {email: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/reset:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: password reset
      summary: Sets a password with that link's secret, and ends all sign-ins and tokens.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [secret, password]
              properties:
                secret: {type: string}
                password: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/sign-up:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register start
      summary: Mails a newcomer a link.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, email]
              properties:
                name: {type: string}
                email: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/confirm:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register confirm
      summary: Confirms the address with that link's token.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [token, password]
              properties:
                token: {type: string}
                password: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/projects:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register search
      summary: Searches the projects that are open to requests, where anyone may sign up.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                words: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/ListedProjects'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/join:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register join
      summary: Asks for a newcomer's place in a project.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [token, project]
              properties:
                token: {type: string}
                project: {type: string}
                code: {type: string}
                reason: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/status:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register status
      summary: A newcomer's requests, with their replies, and whether they have chosen a password.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [token]
              properties:
                token: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [result], properties: {result: {type: object}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /auth/reply:
    post:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_ask_accountd
      x-tarn-detail: register reply
      summary: Adds a newcomer's reply to their request.
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [token, text]
              properties:
                token: {type: string}
                text: {type: string}
                request: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /me:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: auth_describe
      summary: The caller.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Me'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /me/password:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user password
      summary: Sets the password. A change needs the old one, and signs every browser out.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [password]
              properties:
                password: {type: string}
                old: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /me/shell:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user set
      summary: Sets the login shell to bash, zsh or fish.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [shell]
              properties:
                shell: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /me/totp:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user totp begin
      summary: Begins to set up the second factor.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Factor'}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user totp reset
      summary: Removes the second factor. It takes a code from it, or a recovery code.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {code: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /me/totp/confirm:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user totp check
      summary: Finishes that.
      requestBody:
        content: {application/json: {schema: {type: object, required: [code], properties: {code: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Codes'}
        default: {$ref: "#/components/responses/Refusal"}
  /me/keys:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user key list
      summary: The caller's ssh keys.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Key'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user key add
      summary: Adds a public key.
      requestBody:
        content: {application/json: {schema: {type: object, required: [key], properties: {key: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Key'}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user key remove
      summary: Removes the key with that fingerprint.
      requestBody:
        content: {application/json: {schema: {type: object, required: [which], properties: {which: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Key'}}
        default: {$ref: "#/components/responses/Refusal"}
  /me/tokens:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: portal token list
      summary: The caller's tokens.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Token'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: portal token add
      summary: Makes a token, which is shown only here. With metrics, it opens only /metrics.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: {type: string}, days: {type: integer}, metrics: {type: boolean}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/NewToken'}
        default: {$ref: "#/components/responses/Refusal"}
  /me/tokens/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: portal token remove
      summary: Ends a token.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /nodes:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: views_nodes
      summary: Every node, and what is free.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [at, nodes, gpus, slices, partitions]
                properties:
                  at: {type: integer}
                  nodes: {type: array, items: {$ref: '#/components/schemas/Node'}}
                  gpus: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
                  slices: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
                  partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
        default: {$ref: "#/components/responses/Refusal"}
  /room:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: own_room_get
      summary: >-
        What the caller's limits leave of each partition for a job with one GPU, the GPUs of those partitions, and the
        bookings that the caller can use now. projects has the caller's projects with commas between, the default first.
      parameters:
        - {name: projects, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [partitions, gpus, slices, bookings]
                properties:
                  partitions:
                    type: array
                    items:
                      type: object
                      required: [name, project, max_seconds, obstacle]
                      properties:
                        name: {type: string}
                        project: {type: string}
                        max_seconds: {type: integer}
                        obstacle: {type: [string, "null"], description: The limit for which a new job would wait.}
                  gpus: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
                  slices: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
                  bookings:
                    type: array
                    items:
                      type: object
                      required: [name, end, accounts, gpus, gpu_types, partitions]
                      properties:
                        name: {type: string}
                        end: {type: integer}
                        accounts: {type: array, items: {type: string}}
                        gpus: {type: integer, description: The most on one node.}
                        gpu_types: {type: array, items: {type: string}}
                        partitions: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Refusal"}
  /gpus:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: gpu_routes_list
      summary: >-
        Every GPU, or one node's, with its state, jobs and latest sample, and who waits. Where private is true, only the
        caller's own jobs are named.
      parameters:
        - {name: node, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/GpuList'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /series:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: history_routes_series
      x-tarn-allows-operator: true
      summary: >-
        The history of each gpu, node, disk or area, or by default of the cluster. The period starts at from, or has the
        last seconds before until, and is by default the last day. combine makes one series of all that match.
      parameters:
        - {name: kind, in: query, schema: {type: string}}
        - {name: node, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: combine, in: query, schema: {type: boolean}}
        - {name: from, in: query, schema: {type: integer}}
        - {name: until, in: query, schema: {type: integer}}
        - {name: last, in: query, schema: {type: integer}}
        - {name: points, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Series'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /events:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: history_routes_list
      x-tarn-detail: events
      x-tarn-allows-operator: true
      summary: >-
        The newest 1,000 events of one node or of all, in a period as for /series.
      parameters:
        - {name: node, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: integer}}
        - {name: until, in: query, schema: {type: integer}}
        - {name: last, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Events'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /gpu-jobs:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: history_routes_list
      x-tarn-detail: jobs
      x-tarn-allows-operator: true
      summary: >-
        The newest 1,000 times that a job had a GPU, in a period as for /series. Only an administrator gets others' jobs.
      parameters:
        - {name: node, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: integer}}
        - {name: until, in: query, schema: {type: integer}}
        - {name: last, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/GpuJobs'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /nodes/{nodes}/drain:
    parameters:
      - {name: nodes, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_nodes
      x-tarn-detail: drain
      x-tarn-allows-operator: true
      summary: For administrators. Starts no more jobs there.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {reason: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /nodes/{nodes}/resume:
    parameters:
      - {name: nodes, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_nodes
      x-tarn-detail: resume
      x-tarn-allows-operator: true
      summary: For administrators. Undoes that.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs:
    get:
      x-tarn-answered-by: portal
      x-tarn-handler: views_jobs
      summary: The caller's jobs that wait, run or have just ended, newest first, as of some seconds ago. name is a prefix; all is for administrators. With id or arrays, tasks has the number of jobs and array tasks in each state, over all pages.
      parameters:
        - {name: offset, in: query, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer}}
        - {name: state, in: query, description: 'One state, or several with commas.', schema: {type: string}}
        - {name: search, in: query, description: 'Words that must all be in the id, name, user, project, partition or nodes, in any case.', schema: {type: string}}
        - {name: sort, in: query, description: 'id, name, user, state, submit or time, with - in front for the reverse.', schema: {type: string}}
        - {name: arrays, in: query, description: Gives one row for each array., schema: {type: boolean}}
        - {name: name, in: query, schema: {type: string}}
        - {name: id, in: query, schema: {type: string}}
        - {name: all, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Jobs'}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: submissions_submit
      summary: Submits a script. options and arguments are split as by a shell, with nothing expanded. With from, the job gets the environment of that earlier job. A repeat with the same key and content gives the same job. 503 means that the outcome is unknown, and that it is safe to repeat the call.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [script]
              properties:
                script: {type: string}
                directory: {type: string}
                options: {type: string}
                arguments: {type: string}
                command: {type: string, description: 'Ignored, so that the answer of GET /jobs/{id}/script can be posted.'}
                from: {type: string}
                key: {type: string}
                warnings: {type: array, items: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [id, notes]
                properties:
                  id: {type: string}
                  notes: {type: string}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_describe
      summary: As tarn why.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [job, state, details, findings]
                properties:
                  job: {type: string}
                  state: {type: [string, 'null']}
                  tasks: {type: object, additionalProperties: {type: integer}}
                  details: {type: object}
                  findings: {type: array, items: {$ref: '#/components/schemas/Cause'}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_cancel
      summary: Cancels it.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}/release:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_release
      summary: Lets a job run that its owner or a requeue has held.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /lost-jobs:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_tarn
      x-tarn-detail: tarn resubmit --json
      summary: The caller's jobs that a crash of the controller has lost or held.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {type: object, required: [job, kind]}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}/log:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_log
      summary: At most the last 256 KB of its output, or with stream=error of that. Pass next as from to follow it.
      parameters:
        - {name: stream, in: query, schema: {type: string, enum: [output, error]}}
        - {name: from, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Tail'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}/use:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_use
      summary: What it used over time.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [cpu, gpu]
                properties:
                  cpu: {type: array, items: {$ref: '#/components/schemas/CpuPoint'}}
                  gpu: {type: array, items: {$ref: '#/components/schemas/GpuPoint'}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}/gpus:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: history_routes_job
      x-tarn-allows-operator: true
      summary: >-
        The GPUs that it has or had, with a series for each. The period is by default the whole job, with all its attempts.
        An administrator can ask for anybody's job, by its SLURM_JOB_ID.
      parameters:
        - {name: from, in: query, schema: {type: integer}}
        - {name: until, in: query, schema: {type: integer}}
        - {name: last, in: query, schema: {type: integer}}
        - {name: points, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/JobGpus'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}/script:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: submissions_show
      summary: What POST /jobs needs to submit it again. warnings names what will differ from the first time.
      parameters:
        - {name: failed, in: query, description: Narrows an array to its failed tasks., schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [script, directory, options, arguments, command, from, warnings]
                properties:
                  script: {type: string}
                  directory: {type: string}
                  options: {type: string}
                  arguments: {type: string}
                  command: {type: string}
                  from: {type: string}
                  warnings: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Refusal"}
  /history:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_history
      summary: The caller's jobs of the last days, 30 by default, from Slurm's accounting. With id, the tasks of that job instead.
      parameters:
        - {name: state, in: query, description: 'One state, or several with commas.', schema: {type: string}}
        - {name: search, in: query, description: 'Words that must all be in the id, name, user, project, partition or nodes, in any case.', schema: {type: string}}
        - {name: sort, in: query, description: 'id, name, user, state, submit or time, with - in front for the reverse.', schema: {type: string}}
        - {name: arrays, in: query, description: Gives one row for each array., schema: {type: boolean}}
        - {name: id, in: query, schema: {type: string}}
        - {name: days, in: query, schema: {type: integer}}
        - {name: offset, in: query, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Jobs'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /check:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: submissions_check
      summary: As tarn check.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [script]
              properties:
                script: {type: string}
                directory: {type: string}
                options: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [findings]
                properties:
                  findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        default: {$ref: "#/components/responses/Refusal"}
  /offers:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: user_jobs_offers
      summary: What the caller may ask for. The partition "" is chosen by a job's time.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [account, partitions]
                properties:
                  account: {type: string}
                  partitions: {type: array, items: {$ref: '#/components/schemas/Offer'}}
        default: {$ref: "#/components/responses/Refusal"}
  /apps:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: launches_menus
      summary: The menus of apps.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [menus]
                properties:
                  menus: {type: array, items: {$ref: '#/components/schemas/Menu'}}
        default: {$ref: "#/components/responses/Refusal"}
  /launches:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: launches_list
      summary: The caller's app sessions. state is waiting, starting, ready, stopping, ended, failed or unknown, and reason says why. phase is submitted, starting, ready, ended or unknown. A browser opens one at /open/{id}, outside this API.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [launches]
                properties:
                  launches: {type: array, items: {$ref: '#/components/schemas/Launch'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: launches_start
      summary: Starts an app. time and memory have units, as in 2h and 8G. A repeat with the same key and content gives the same session.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [app]
              properties:
                app: {type: string}
                account: {type: string}
                partition: {type: string}
                time: {type: string}
                gpus: {type: integer}
                gpu_type: {type: string}
                cores: {type: integer}
                memory: {type: string}
                reservation: {type: string, description: "A booking's name, or none. By default an active booking that the app fits."}
                fields: {type: object, additionalProperties: {type: string}}
                key: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Launch'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /launches/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: launches_stop
      summary: Stops it, and forgets it.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /launches/{id}/log:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: launches_log
      summary: Its output.
      parameters:
        - {name: from, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Tail'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: serve list
      summary: The caller's model endpoints, and those that are shared with them. With all, an administrator gets everybody's.
      parameters:
        - {name: all, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [result], properties: {result: {type: array, items: {$ref: '#/components/schemas/Endpoint'}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_start
      summary: Starts an endpoint. command is a line for a shell or, with a preset, further options for its server. With neither, the endpoint starts again as it was. time, idle and memory have units, as in 2h and 8G.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string}
                preset: {type: string}
                model: {type: string}
                command: {type: string}
                idle: {type: string}
                account: {type: string}
                partition: {type: string}
                time: {type: string}
                gpus: {type: integer}
                gpu_type: {type: string}
                cores: {type: integer}
                memory: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Endpoint'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoint-presets:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_presets
      summary: The servers that an endpoint can run without a command.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [presets], properties: {presets: {type: array, items: {type: object}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints/{owner}/{name}:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_command
      x-tarn-detail: remove
      summary: Stops the endpoint, and forgets its address and its tokens.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Endpoint'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints/{owner}/{name}/stop:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_command
      x-tarn-detail: stop
      summary: Stops the endpoint, which keeps its address and its tokens.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Endpoint'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints/{owner}/{name}/log:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_log
      summary: The output of the endpoint's latest job, for its owner.
      parameters:
        - {name: from, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Tail'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints/{owner}/{name}/token:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_forward
      x-tarn-detail: serve token
      summary: The caller's token for the endpoint.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/EndpointToken'}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_forward
      x-tarn-detail: serve rotate
      summary: Replaces the caller's token for the endpoint.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/EndpointToken'}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /endpoints/{owner}/{name}/shares:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_forward
      x-tarn-detail: serve share
      summary: Shares the endpoint with users or projects, whose names are separated by commas.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                user: {type: string}
                project: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: endpoint_routes_forward
      x-tarn-detail: serve unshare
      summary: Stops sharing the endpoint with them.
      parameters:
        - {name: user, in: query, schema: {type: string}}
        - {name: project, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /places:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: browse_places
      summary: The home, and the storage areas that the caller can read.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [places]
                properties:
                  places: {type: array, items: {$ref: '#/components/schemas/Place'}}
        default: {$ref: "#/components/responses/Refusal"}
  /files:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: browse_list
      summary: A folder's entries, by name; the home's by default.
      parameters:
        - {name: path, in: query, schema: {type: string, x-any-bytes: true}}
        - {name: offset, in: query, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer}}
        - {name: hidden, in: query, schema: {type: boolean}}
        - {name: folders_first, in: query, description: 'Sorts as a file manager does.', schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [path, writable, total, entries]
                properties:
                  path: {type: string}
                  writable: {type: boolean}
                  total: {type: integer}
                  entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: browse_remove
      summary: Removes a file, or a folder with all that is in it.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/content:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: browse_download
      summary: A file's bytes, or a folder as a ZIP file. It takes a Range that has no end.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      x-tarn-answered-by: session
      x-tarn-handler: uploads_save
      summary: Writes a file of up to 16 MB, whole or not at all. It replaces one only with that one's version, or with overwrite.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: version, in: query, schema: {type: string}}
        - {name: overwrite, in: query, schema: {type: boolean}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Written'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/text:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: browse_read
      summary: A UTF-8 file of up to 2 MB.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [text, version, writable]
                properties:
                  text: {type: string}
                  version: {type: string}
                  writable: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}
  /files/folder:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: browse_make_folder
      summary: Makes a folder. With parents, it also makes those above it, and the folder may exist.
      parameters:
        - {name: parents, in: query, schema: {type: boolean}}
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/move:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: browse_move
      summary: Renames, and replaces nothing.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: to, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/operations:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: operations_list
      summary: The caller's copies, moves and unpackings, oldest first. Those that have ended are forgotten after ten minutes without a call.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [operations]
                properties:
                  operations: {type: array, items: {$ref: '#/components/schemas/Operation'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: operations_start
      summary: Starts to copy, move or unpack, also between file systems, and replaces nothing. A copy or a move goes into to, if that is a folder. If to ends in a slash, it must be one.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: to, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: kind, in: query, required: true, schema: {type: string, enum: [copy, move, unpack]}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Operation'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/operations/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: operations_cancel
      summary: Cancels it, or takes one that has ended off the list.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /files/backups:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_backups
      summary: What a folder held in the newest backup that has it and is no later than at; the home by default. backups has the times of all backups of its area.
      parameters:
        - {name: path, in: query, schema: {type: string, x-any-bytes: true}}
        - {name: at, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [made, backups, total, entries]
                properties:
                  made: {type: integer}
                  backups: {type: array, items: {type: integer}}
                  total: {type: integer}
                  entries:
                    type: array
                    items:
                      type: object
                      required: [name, path, kind, size, modified, exists]
                      properties:
                        name: {type: string}
                        path: {type: string}
                        kind: {type: string}
                        size: {type: integer}
                        modified: {type: integer}
                        exists: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}
  /files/restore:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_restore
      summary: As tarn restore.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: to, in: query, schema: {type: string, x-any-bytes: true}}
      requestBody:
        content: {application/json: {schema: {type: object, properties: {at: {type: string}, overwrite: {type: boolean}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /shares:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_tarn
      x-tarn-detail: tarn share list --json
      summary: As tarn share list.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Share'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_share
      x-tarn-detail: tarn share
      summary: As tarn share.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      requestBody:
        content: {application/json: {schema: {type: object, required: [user], properties: {user: {type: string}, write: {type: boolean}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_share
      x-tarn-detail: tarn share remove
      summary: As tarn share remove.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: user, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /uploads:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: uploads_look
      summary: How much of an upload has arrived. key is any text that tells this content from another. complete says that the upload with that key has just finished.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: key, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [offset, exists, complete]
                properties:
                  offset: {type: integer}
                  exists: {type: boolean}
                  complete: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      x-tarn-answered-by: session
      x-tarn-handler: uploads_append
      summary: Adds a piece of up to 16 MB. The file appears when it has its size. It is safe to send a piece again.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: key, in: query, schema: {type: string}}
        - {name: offset, in: query, required: true, schema: {type: integer}}
        - {name: size, in: query, required: true, schema: {type: integer}}
        - {name: overwrite, in: query, schema: {type: boolean}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Written'}}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: uploads_abandon
      summary: Gives an upload up.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
        - {name: key, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /notices:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: browse_notices
      summary: What a login tells the caller about quotas, the purge and forgotten jobs, as of the last look at each.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [notices]
                properties:
                  notices:
                    type: array
                    items:
                      type: object
                      required: [kind, text]
                      properties:
                        kind: {type: string, enum: [quota, purge, jobs, stranded]}
                        text: {type: string}
        default: {$ref: "#/components/responses/Refusal"}
  /quotas:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_quota
      summary: As tarn quota.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Quota'}}
        default: {$ref: "#/components/responses/Refusal"}
  /purge:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_tarn
      x-tarn-detail: tarn purge list --json
      summary: As tarn purge list.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Doomed'}}
        default: {$ref: "#/components/responses/Refusal"}
  /purge/seen:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: purge seen
      summary: Says that the caller has been shown the purge's notices, which counts as their warning.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /purge/keep:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_tarn
      x-tarn-detail: tarn purge keep
      summary: Counts as a use.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /purge/undo:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_tarn
      x-tarn-detail: tarn purge undo
      summary: Brings it back from the trash.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, x-any-bytes: true}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /terminals:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: terminals_list
      summary: The caller's shells on the head.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [terminals]
                properties:
                  terminals: {type: array, items: {$ref: '#/components/schemas/Terminal'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: terminals_open
      summary: Starts one; eight at most.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {columns: {type: integer}, rows: {type: integer}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Terminal'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /terminals/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: terminals_read
      summary: Waits up to 25 s for output after from, and gives it in base64.
      parameters:
        - {name: from, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [data, next, ended]
                properties:
                  data: {type: string}
                  next: {type: integer}
                  ended: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      x-tarn-answered-by: session
      x-tarn-handler: terminals_write
      summary: Types the body, after setting the size.
      parameters:
        - {name: columns, in: query, schema: {type: integer}}
        - {name: rows, in: query, schema: {type: integer}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: terminals_close
      summary: Hangs it up.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /usage:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_usage
      x-tarn-detail: tarn usage --json
      x-tarn-allows-operator: true
      summary: As tarn usage.
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [from, until, rows, budgets]
                properties:
                  from: {type: string}
                  until: {type: string}
                  rows: {type: array, items: {$ref: '#/components/schemas/UsageRow'}}
                  budgets: {type: array, items: {$ref: '#/components/schemas/Budget'}}
                  gpu_rates: {type: object, description: "The weight, price and currency of each type of GPU that has any."}
        default: {$ref: "#/components/responses/Refusal"}
  /usage.csv:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_usage
      x-tarn-detail: tarn usage --csv
      x-tarn-allows-operator: true
      summary: The same as CSV.
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {text/csv: {}}
        default: {$ref: "#/components/responses/Refusal"}
  /report:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_usage
      x-tarn-detail: tarn report --json
      x-tarn-allows-operator: true
      summary: As tarn report, for administrators and leaders.
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [cluster, first_day, last_day, scope, totals, gpu_types, projects, people, months, periods]
                properties:
                  cluster: {type: string}
                  first_day: {type: string}
                  last_day: {type: string}
                  scope: {type: [array, "null"], description: "The projects that it covers. Null for the whole cluster."}
                  totals: {type: object}
                  gpu_types: {type: array, items: {type: object}}
                  projects: {type: array, items: {type: object}}
                  people: {type: array, items: {type: object}}
                  months: {type: array, items: {type: object}}
                  periods: {type: array, items: {type: object}}
        default: {$ref: "#/components/responses/Refusal"}
  /report.html:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_usage
      x-tarn-detail: tarn report --out -
      x-tarn-allows-operator: true
      summary: The same as a page.
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {text/html: {}}
        default: {$ref: "#/components/responses/Refusal"}
  /report.csv:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_usage
      x-tarn-detail: tarn report --csv
      x-tarn-allows-operator: true
      summary: The same as CSV.
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {text/csv: {}}
        default: {$ref: "#/components/responses/Refusal"}
  /limits:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: limit list
      x-tarn-allows-operator: true
      summary: As tarn limit list.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Limit'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: limit set
      x-tarn-allows-operator: true
      summary: For administrators and leaders. As tarn limit set.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                user: {type: string}
                project: {type: string}
                each_member: {type: boolean}
                gpus: {type: string}
                type: {type: string}
                cores: {type: string}
                memory: {type: string}
                time: {type: string}
                jobs: {type: string}
                gpu_hours: {type: string}
                per: {type: string}
                until: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Limit'}}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: limit remove
      x-tarn-allows-operator: true
      summary: For administrators and leaders. As tarn limit remove.
      parameters:
        - {name: user, in: query, schema: {type: string}}
        - {name: project, in: query, schema: {type: string}}
        - {name: each_member, in: query, schema: {type: boolean}}
        - {name: type, in: query, schema: {type: string}}
        - {name: gpus, in: query, schema: {type: boolean}}
        - {name: cores, in: query, schema: {type: boolean}}
        - {name: memory, in: query, schema: {type: boolean}}
        - {name: time, in: query, schema: {type: boolean}}
        - {name: jobs, in: query, schema: {type: boolean}}
        - {name: gpu_hours, in: query, schema: {type: boolean}}
        - {name: until, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Limit'}}
        default: {$ref: "#/components/responses/Refusal"}
  /limits/standing:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: limit show
      summary: As tarn limit show.
      parameters:
        - {name: user, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Standing'}}
        default: {$ref: "#/components/responses/Refusal"}
  /limits/requests:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: limit request
      summary: As tarn limit request.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                project: {type: string}
                each_member: {type: boolean}
                gpus: {type: string}
                type: {type: string}
                cores: {type: string}
                memory: {type: string}
                time: {type: string}
                jobs: {type: string}
                gpu_hours: {type: string}
                per: {type: string}
                until: {type: string}
                reason: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Request'}
        default: {$ref: "#/components/responses/Refusal"}
  /requests:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request list
      x-tarn-allows-operator: true
      summary: Those that the caller made or decides.
      parameters:
        - {name: pending, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Request'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request new
      summary: As tarn request new.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [kind]
              properties:
                kind: {type: string}
                subject: {type: string}
                project: {type: string}
                amount: {type: [string, number]}
                reason: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Request'}
        default: {$ref: "#/components/responses/Refusal"}
  /requests/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request show
      x-tarn-allows-operator: true
      summary: One, with its replies.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Request'}
        default: {$ref: "#/components/responses/Refusal"}
  /requests/{id}/reply:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request reply
      x-tarn-allows-operator: true
      summary: Answers it.
      requestBody:
        content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /requests/{id}/approve:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request approve
      x-tarn-allows-operator: true
      summary: For its deciders.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string}
                all: {type: boolean}
                until: {type: string}
                for: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /requests/{id}/deny:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request deny
      x-tarn-allows-operator: true
      summary: For its deciders.
      requestBody:
        content: {application/json: {schema: {type: object, required: [reason], properties: {reason: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /requests/{id}/close:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: request close
      x-tarn-allows-operator: true
      summary: Takes it back, or ends a ticket.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {reason: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project list
      x-tarn-allows-operator: true
      summary: The caller's projects; an administrator's has all.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Project'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project create
      x-tarn-allows-operator: true
      summary: For administrators.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [project, leader]
              properties:
                project: {type: string}
                leader: {type: string}
                course: {type: boolean}
                ends: {type: string}
                within: {type: string}
                share: {type: integer}
                title: {type: string}
                description: {type: string}
                requests: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /listed-projects:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project search
      x-tarn-allows-operator: true
      summary: The first 50 projects that are open to requests and have all the words.
      parameters:
        - {name: words, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/ListedProjects'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/listing:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project set
      x-tarn-allows-operator: true
      summary: For its leaders. Only an administrator can list an unlisted project.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                title: {type: string}
                description: {type: string}
                requests: {type: string, description: 'One of unlisted, open and with-code.'}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/join:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project join
      summary: Asks for a place.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                code: {type: string}
                reason: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/code:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project code
      x-tarn-allows-operator: true
      summary: For leaders. Makes a new join code, or turns it off.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {code: {type: string}, 'off': {type: boolean}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/rename:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project rename
      x-tarn-allows-operator: true
      summary: For administrators. Renames a project that is not in the site file. It keeps its members, files, jobs and history.
      requestBody:
        content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/close:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project close
      x-tarn-allows-operator: true
      summary: For administrators. Cancels its waiting jobs, and it takes no new jobs or members. Its members keep its files.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/reopen:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project reopen
      x-tarn-allows-operator: true
      summary: For administrators. Opens a closed project again.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/budget:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project budget
      x-tarn-allows-operator: true
      summary: For administrators. Replaces the whole budget, with its period and its days. hours may be none.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [hours]
              properties:
                hours: {type: [string, number]}
                per: {type: string}
                from: {type: string}
                until: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/roster:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    put:
      x-tarn-answered-by: session
      x-tarn-handler: forward_roster
      x-tarn-detail: project import
      x-tarn-allows-operator: true
      summary: 'For leaders. Enrols a class from a CSV or .xlsx file: everybody, or nobody.'
      parameters:
        - {name: sheet, in: query, schema: {type: string}}
        - {name: dry_run, in: query, schema: {type: boolean}}
      requestBody:
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Enrolment'}}
                  notes: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/members:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project members
      x-tarn-allows-operator: true
      summary: For its members.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Person'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project add
      x-tarn-allows-operator: true
      summary: For leaders.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [user]
              properties:
                user: {type: string}
                leader: {type: boolean}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/members/{user}:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
      - {name: user, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project remove
      x-tarn-allows-operator: true
      summary: For leaders.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /users:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user list
      x-tarn-allows-operator: true
      summary: The caller; an administrator's has all.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Person'}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user add
      x-tarn-allows-operator: true
      summary: For administrators.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [user, email]
              properties:
                user: {type: string}
                email: {type: string}
                name: {type: string}
                project: {type: string}
                ends: {type: string}
                key: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Person'}
        default: {$ref: "#/components/responses/Refusal"}
  /users/{user}/totp:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    delete:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user totp reset
      x-tarn-allows-operator: true
      summary: For administrators. Removes a second factor that its owner has lost, and mails them.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /users/{user}/disable:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user disable
      x-tarn-allows-operator: true
      summary: For administrators. Ends their sign-ins, tokens, logins and jobs.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Person'}
        default: {$ref: "#/components/responses/Refusal"}
  /users/{user}/ends:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user set
      x-tarn-allows-operator: true
      summary: For administrators. Sets the account's last day to a day, never or default.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ends: {type: string}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /retirements:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user retire
      x-tarn-allows-operator: true
      summary: For administrators. Retires all of the users, whose names are separated by blanks, or nobody. Their files move afterwards.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                users: {type: string}
                course: {type: string}
                give_to: {type: string}
                archive: {type: boolean}
                make_leader: {type: boolean}
                dry_run: {type: boolean}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /handovers:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user handovers
      x-tarn-allows-operator: true
      summary: For administrators. Where the files of retired people and archived projects are.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [result], properties: {result: {type: array, items: {type: object}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/archive:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project archive
      x-tarn-allows-operator: true
      summary: For administrators. Closes the project and archives its directories.
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /projects/{project}/ends:
    parameters:
      - {name: project, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: project set
      x-tarn-allows-operator: true
      summary: For administrators. Sets the project's last day, and whether its members' accounts end with it.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ends: {type: string}
                end_accounts: {type: boolean}
                keep_accounts: {type: boolean}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Said'}}}
        default: {$ref: "#/components/responses/Refusal"}
  /users/{user}/enable:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: user enable
      x-tarn-allows-operator: true
      summary: For administrators.
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Person'}
        default: {$ref: "#/components/responses/Refusal"}
  /incidents:
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: incident new
      x-tarn-allows-operator: true
      summary: For administrators. Posts a notice on the status page.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                title: {type: string}
                text: {type: string}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Incident'}
        default: {$ref: "#/components/responses/Refusal"}
  /incidents/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: incident update
      x-tarn-allows-operator: true
      summary: For administrators. Replaces its text.
      requestBody:
        content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Incident'}
        default: {$ref: "#/components/responses/Refusal"}
  /incidents/{id}/resolve:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: incident resolve
      x-tarn-allows-operator: true
      summary: For administrators.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {text: {type: string}}}}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {$ref: '#/components/schemas/Incident'}
        default: {$ref: "#/components/responses/Refusal"}
  /audit:
    get:
      x-tarn-answered-by: session
      x-tarn-handler: forward_to_accountd
      x-tarn-detail: audit
      x-tarn-allows-operator: true
      summary: For administrators. The last lines that hold about.
      parameters:
        - {name: about, in: query, schema: {type: string}}
        - {name: lines, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                required: [result]
                properties:
                  result: {type: array, items: {$ref: '#/components/schemas/Audit'}}
        default: {$ref: "#/components/responses/Refusal"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "From 'tarn portal token add'. A browser has a cookie and X-Csrf-Token instead."}
  responses:
    Refusal:
      description: >-
        400 for a mistake, 401 without a sign-in, 403, 404, 409 for a conflict, 413 and 429 past a limit, and 503 while a
        service is down.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error: {type: object, required: [error], properties: {error: {type: string}}}
    Said:
      type: object
      required: [said]
      properties:
        said: {type: array, items: {type: string}}
        notes: {type: array, items: {type: string}}
    Cluster:
      type: object
      required: [name, personal, sign_up, sso, backups, stand_in]
      properties:
        name: {type: string}
        personal: {type: boolean}
        sign_up: {type: boolean}
        sso: {type: boolean}
        backups: {type: boolean}
        stand_in: {type: boolean}
    Me:
      type: object
      required: [user, name, email, administrator, operator, leads, password, totp, managed, expires, csrf, cluster]
      properties:
        user: {type: string}
        name: {type: string}
        email: {type: string}
        administrator: {type: boolean}
        operator: {type: boolean}
        leads: {type: array, items: {type: string}}
        password: {type: boolean}
        totp: {type: boolean}
        recovery_codes: {type: integer, description: How many are left.}
        managed: {type: boolean}
        expires: {type: integer}
        csrf: {type: string}
        cluster: {$ref: '#/components/schemas/Cluster'}
    Job:
      type: object
      required: [id, number, name, user, account, partition, state, reason, hosts, submit, start, end, limit, nodes, cores, megabytes, gpus, shards, slices, slice_type, tasks]
      properties:
        tasks: {type: integer}
        states: {type: object, additionalProperties: {type: integer}, description: 'For a whole array, the number of its tasks in each state.'}
        id: {type: string}
        number: {type: integer}
        name: {type: string}
        user: {type: string}
        account: {type: string}
        partition: {type: string}
        state: {type: string}
        reason: {type: string}
        hosts: {type: string}
        submit: {type: integer}
        start: {type: integer}
        end: {type: integer}
        limit: {type: integer}
        nodes: {type: integer}
        cores: {type: integer}
        megabytes: {type: integer}
        gpus: {type: integer}
        shards: {type: integer}
        slices: {type: integer, description: MIG slices. They do not count among the GPUs.}
        slice_type: {type: string}
        takes_spare: {type: boolean, description: The job may have only the cores and memory that its nodes do not keep for their GPUs.}
    Jobs:
      type: object
      required: [at, total, jobs]
      properties:
        at: {type: integer}
        total: {type: integer}
        jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}
        tasks: {type: object, additionalProperties: {type: integer}}
    Node:
      type: object
      required: [name, state, works, responding, maintenance, free_gpus, reason, partitions, gpu_type, gpu_types, slice_types, gpus, used_gpus, slices, used_slices, shards, used_shards, cores, used_cores, megabytes, used_megabytes]
      properties:
        name: {type: string}
        state: {type: string}
        works: {type: boolean}
        responding: {type: boolean}
        maintenance: {type: boolean}
        free_gpus: {type: integer}
        reason: {type: string}
        partitions: {type: array, items: {type: string}}
        gpu_type: {type: string, description: Empty if the node's whole GPUs are of several types.}
        gpu_types: {type: array, items: {$ref: '#/components/schemas/Devices'}}
        slice_types: {type: array, items: {$ref: '#/components/schemas/Devices'}}
        gpus: {type: integer}
        used_gpus: {type: integer}
        slices: {type: integer}
        used_slices: {type: integer}
        gpus_out:
          description: The GPUs that have failed, are disabled or have the wrong slices. The node's other figures leave them out.
          type: array
          items:
            type: object
            required: [node, index, state, reason]
            properties:
              node: {type: string}
              index: {type: integer}
              bus_id: {type: [string, 'null']}
              uuid: {type: string}
              type: {type: [string, 'null']}
              state: {type: string, enum: [out of service, returning]}
              reason: {type: string}
              sliced: {type: boolean}
              counted: {type: boolean}
              shards: {type: integer}
              slices: {type: array, items: {type: string}}
        shards: {type: integer}
        used_shards: {type: integer}
        cores: {type: integer}
        used_cores: {type: integer}
        megabytes: {type: integer}
        used_megabytes: {type: integer}
    Devices:
      description: A node's whole GPUs or slices of one type.
      type: object
      required: [type, total, used, free]
      properties:
        type: {type: string}
        total: {type: integer}
        used: {type: integer}
        shared: {type: integer, description: GPUs of which jobs have shares. They do not count as used.}
        free: {type: integer}
    Gpus:
      type: object
      required: [type, total, free, unavailable]
      properties:
        type: {type: string}
        total: {type: integer}
        free: {type: integer}
        unavailable: {type: integer}
    Partition:
      type: object
      required: [name, open, nodes, running, waiting, job_seconds, wait_seconds]
      properties:
        name: {type: string}
        nodes: {type: integer}
        running: {type: integer}
        waiting: {type: integer}
        open: {type: boolean}
        job_seconds: {type: integer}
        wait_seconds: {type: [integer, 'null']}
    Day:
      type: object
      required: [day, up_minutes, down_minutes]
      properties:
        day: {type: string}
        up_minutes: {type: integer}
        down_minutes: {type: integer, description: A minute in which half of the nodes take no jobs counts as half a minute.}
        partial_minutes: {type: integer, description: The part of down_minutes that comes from times when other nodes took jobs.}
    Service:
      type: object
      required: [name, title, state, detail]
      properties:
        name: {type: string}
        title: {type: string}
        state: {type: string}
        detail: {type: string}
        working: {type: integer}
        not_working: {type: integer, description: 'The nodes that take no jobs, apart from those in maintenance.'}
        not_responding: {type: array, items: {type: string}}
        gpus_out: {type: array, items: {type: object, properties: {node: {type: string}, index: {type: integer}}}}
        history: {type: array, items: {$ref: '#/components/schemas/Day'}}
    Area:
      type: object
      required: [name, size_bytes, free_bytes]
      properties:
        name: {type: string}
        size_bytes: {type: [integer, 'null']}
        free_bytes: {type: [integer, 'null']}
    Window:
      type: object
      required: [name, reason, start, end, nodes, active]
      properties:
        name: {type: string}
        reason: {type: string}
        start: {type: string}
        end: {type: string}
        nodes: {type: string}
        active: {type: boolean}
        every: {type: [string, 'null'], description: 'The days on which it recurs, such as weekday. The times are those of the next occurrence.'}
        last_day: {type: [string, 'null']}
    Incident:
      type: object
      required: [id, title, text, began, updated, ended]
      properties:
        id: {type: integer}
        title: {type: string}
        text: {type: string}
        began: {type: string}
        updated: {type: string}
        ended: {type: [string, 'null']}
    Status:
      type: object
      required: [name, state, at, stand_in, services, gpus, slices, partitions, storage, maintenance, incidents]
      properties:
        name: {type: string}
        state: {type: string}
        at: {type: string}
        stand_in: {type: boolean}
        services: {type: array, items: {$ref: '#/components/schemas/Service'}}
        gpus: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
        slices: {type: array, items: {$ref: '#/components/schemas/Gpus'}}
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
        storage: {type: array, items: {$ref: '#/components/schemas/Area'}}
        maintenance: {type: array, items: {$ref: '#/components/schemas/Window'}}
        incidents: {type: array, items: {$ref: '#/components/schemas/Incident'}}
    Finding:
      type: object
      required: [line, severity, kind, message, remedy]
      properties:
        line: {type: integer}
        severity: {type: string}
        kind: {type: string}
        message: {type: string}
        remedy: {type: string}
    Cause:
      type: object
      required: [kind, text]
      properties:
        kind: {type: string}
        text: {type: string}
        next: {type: string, description: "What the portal offers beside it, such as release or guide/arrays."}
        options: {type: string, description: Options for sbatch with which the job would do better.}
        job: {type: string, description: The job that this one waits for.}
    Tail:
      type: object
      required: [path, size, from, next, text]
      properties:
        path: {type: string}
        size: {type: integer}
        from: {type: integer}
        next: {type: integer}
        text: {type: string}
    CpuPoint:
      type: object
      required: [at, bytes, millicores]
      properties:
        at: {type: integer}
        bytes: {type: integer}
        millicores: {type: [integer, 'null']}
    GpuPoint:
      type: object
      required: [at, node, peak_bytes, percent]
      properties:
        at: {type: integer}
        node: {type: string}
        peak_bytes: {type: integer}
        percent: {type: [integer, 'null']}
    Offer:
      type: object
      required: [name, accounts, default, shared, whole_nodes, max_seconds, gpu_types, gpu_choices, without_gpus, gpus, cores, megabytes]
      properties:
        name: {type: string}
        accounts: {type: array, items: {type: string}}
        default: {type: boolean}
        shared: {type: boolean}
        whole_nodes: {type: boolean}
        max_seconds: {type: integer}
        max_seconds_by_account: {type: object, additionalProperties: {type: integer}}
        gpu_types: {type: array, items: {type: string}}
        gpu_choices:
          description: Any whole GPU, whose type is empty, and then each type of GPU and slice. The defaults are for one.
          type: array
          items:
            type: object
            required: [type, slice, shared, gpus, cores, megabytes, default_cores, default_megabytes]
            properties:
              type: {type: string}
              slice: {type: boolean}
              shared: {type: boolean}
              gpus: {type: integer}
              cores: {type: integer}
              megabytes: {type: integer}
              default_cores: {type: integer}
              default_megabytes: {type: integer}
        without_gpus:
          type: object
          required: [cores, megabytes, default_cores, default_megabytes]
          properties:
            cores: {type: integer}
            megabytes: {type: integer}
            default_cores: {type: integer}
            default_megabytes: {type: integer}
        gpus: {type: integer}
        cores: {type: integer}
        megabytes: {type: integer}
    AppField:
      type: object
      required: [name, label, default]
      properties:
        name: {type: string}
        label: {type: string}
        default: {type: string}
        folder: {type: boolean}
    App:
      type: object
      required: [name, title, about, gpus, fields, missing]
      properties:
        name: {type: string}
        title: {type: string}
        about: {type: string}
        gpus: {type: integer}
        fields: {type: array, items: {$ref: '#/components/schemas/AppField'}}
        missing: {type: [string, 'null']}
    Menu:
      type: object
      required: [title, partitions, apps]
      properties:
        title: {type: string}
        partitions: {type: array, items: {type: string}}
        apps: {type: array, items: {$ref: '#/components/schemas/App'}}
    Launch:
      type: object
      required: [id, app, title, submitted, phase, state, reason, job_state, host, status]
      properties:
        id: {type: string}
        app: {type: string}
        title: {type: string}
        submitted: {type: integer}
        phase: {type: string}
        state: {type: string}
        reason: {type: string}
        job_state: {type: string}
        host: {type: string}
        status: {type: [integer, 'null']}
        reservation: {type: string, description: "The booking in which it was started, if any."}
    Endpoint:
      type: object
      required: [name, owner, url, state, reason, detail, job, host, idle_seconds, failures, retry_at, users, projects]
      properties:
        name: {type: string}
        owner: {type: string}
        url: {type: string}
        state: {type: string}
        reason: {type: string}
        detail: {type: string}
        job: {type: integer}
        host: {type: string}
        idle_seconds: {type: integer}
        failures: {type: integer}
        retry_at: {type: integer}
        users: {type: array, items: {type: string}}
        projects: {type: array, items: {type: string}}
    EndpointToken:
      type: object
      required: [token, url, authority]
      properties:
        token: {type: string}
        url: {type: string}
        inner_url: {type: string}
        authority: {type: string}
    Operation:
      type: object
      required: [id, kind, path, to, state, bytes, total, message]
      properties:
        id: {type: integer}
        kind: {type: string}
        path: {type: string}
        to: {type: string}
        state: {type: string, enum: [waiting, running, done, failed, cancelled]}
        bytes: {type: integer}
        total: {type: integer}
        message: {type: string}
    Place:
      type: object
      required: [name, path, backups, destinations]
      properties:
        backups: {type: boolean}
        destinations: {type: array, items: {type: string}, description: "Where the caller can write: the place itself, or the folders of their projects or courses in it."}
        name: {type: string}
        path: {type: string}
    Entry:
      type: object
      required: [name, path, kind, link, size, modified, mode]
      properties:
        name: {type: string}
        path: {type: string}
        kind: {type: string}
        link: {type: boolean}
        size: {type: integer}
        modified: {type: integer}
        mode: {type: integer}
    Written:
      type: object
      required: [offset, complete]
      properties:
        offset: {type: integer}
        complete: {type: boolean}
        version: {type: string}
    Quota:
      type: object
      required: [area, name, path, bytes, files, byte_limit, file_limit, percent]
      properties:
        area: {type: string}
        name: {type: string}
        path: {type: string}
        bytes: {type: integer}
        files: {type: integer}
        byte_limit: {type: integer}
        file_limit: {type: integer}
        percent: {type: number}
    Doomed:
      type: object
      required: [path, encoded_path, state, when]
      properties:
        encoded_path: {type: string, description: 'The path for a query, whatever bytes it has.'}
        path: {type: string}
        state: {type: string}
        when: {type: string}
    Terminal: {type: object, required: [id], properties: {id: {type: integer}, program: {type: string, description: 'What its shell is running, or nothing.'}}}
    Key:
      type: object
      required: [fingerprint, type, comment, key]
      properties:
        fingerprint: {type: string}
        type: {type: string}
        comment: {type: string}
        key: {type: string}
    GpuList:
      type: object
      required: [at, gpus, waiting, machines, private]
      properties:
        at: {type: integer}
        gpus: {type: array, items: {$ref: '#/components/schemas/Gpu'}}
        waiting:
          type: array
          items:
            type: object
            required: [user, jobs, gpus, blocked]
            properties:
              user: {type: string}
              jobs: {type: integer}
              gpus: {type: number}
              blocked: {type: integer}
              since: {type: [integer, "null"]}
              start: {type: [integer, "null"]}
        machines: {type: array, items: {type: string}, description: All that have sent samples.}
        private: {type: boolean}
    Gpu:
      type: object
      required: [node, index, state, jobs, end]
      properties:
        node: {type: string}
        index: {type: integer}
        type: {type: [string, "null"]}
        state: {type: string, enum: [free, used, shared, disabled, down]}
        reason: {type: string}
        owner: {type: [string, "null"]}
        jobs: {type: array, items: {type: object, required: [job, number, user, project, partition, start, end]}}
        end: {type: [integer, "null"]}
        shares: {type: [object, "null"], properties: {total: {type: integer}, used: {type: integer}}}
        slices: {type: array, items: {type: object, required: [type, state]}}
        sample: {type: object, description: It is absent unless the node has sent one lately.}
    Series:
      type: object
      description: Point I covers step seconds from from + I * step. A value that was not measured is null.
      required: [from, step, count, series]
      properties:
        from: {type: integer}
        step: {type: integer}
        count: {type: integer}
        series:
          type: array
          items:
            type: object
            required: [node, name, values]
            properties:
              values: {type: object, additionalProperties: {type: array, items: {type: [number, "null"]}}}
    Events:
      type: object
      required: [events]
      properties:
        events:
          type: array
          items:
            type: object
            required: [at, node, gpu, kind, text]
            properties:
              at: {type: integer}
              node: {type: string}
              gpu: {type: [integer, "null"]}
              kind: {type: string}
              text: {type: string}
    GpuUse:
      type: object
      required: [node, gpu, from, until, running, shared]
      properties:
        job: {type: integer}
        user: {type: string}
        node: {type: string}
        gpu: {type: integer}
        from: {type: integer}
        until: {type: integer}
        running: {type: boolean}
        shared: {type: boolean}
    GpuJobs:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: '#/components/schemas/GpuUse'}}
    JobGpus:
      allOf: [{$ref: '#/components/schemas/Series'}]
      required: [gpus]
      properties:
        gpus: {type: array, items: {$ref: '#/components/schemas/GpuUse'}}
    Token:
      type: object
      required: [id, name, created, expires]
      properties:
        id: {type: integer}
        name: {type: string}
        scope: {type: string, enum: [all, metrics]}
        created: {type: string}
        expires: {type: string}
    UsageRow:
      type: object
      required: [project, user, month, jobs, gpu_hours, core_hours]
      properties:
        project: {type: string}
        user: {type: string}
        month: {type: string}
        jobs: {type: integer}
        gpu_hours: {type: number}
        core_hours: {type: number}
        weighted_gpu_hours: {type: number, description: "GPU hours times their types' weights, which budgets count."}
        cost: {type: [number, "null"], description: "Null if no GPU had a price, or if the currency changed."}
        currency: {type: [string, "null"]}
    Budget:
      type: object
      required: [project, gpu_hours, used, left]
      properties:
        project: {type: string}
        gpu_hours: {type: number}
        used: {type: number}
        left: {type: number}
    Limit:
      type: object
      required: [user, project, each_member, source, limit, until]
      properties:
        user: {type: [string, 'null']}
        project: {type: [string, 'null']}
        each_member: {type: boolean}
        source: {type: string, enum: [administrator, leader]}
        limit: {type: string, description: The amounts in words.}
        type: {type: [string, 'null']}
        gpus: {type: [integer, 'null']}
        cores: {type: [integer, 'null']}
        megabytes: {type: [integer, 'null']}
        minutes: {type: [integer, 'null']}
        jobs: {type: [integer, 'null']}
        gpu_hours: {type: [number, 'null']}
        per: {type: [string, 'null']}
        until: {type: [string, 'null'], description: The last day on which it holds.}
    Standing:
      type: object
      required: [for, resource, amount, used, limit, use, source, until]
      properties:
        for: {type: string}
        resource: {type: string}
        amount: {type: integer, description: Memory is in megabytes. Time and GPU hours are in minutes.}
        used: {type: [number, 'null']}
        limit: {type: string}
        use: {type: string}
        source: {type: string, enum: [site, administrator, leader, budget]}
        until: {type: [string, 'null']}
    Request:
      type: object
      required: [id, kind, state, summary, from, reason, created]
      properties:
        id: {type: integer}
        kind: {type: string}
        state: {type: string}
        summary: {type: string}
        from: {type: string}
        reason: {type: string}
        created: {type: string}
    Project:
      type: object
      required: [name, state, course, leaders, members]
      properties:
        name: {type: string}
        state: {type: string}
        course: {type: boolean}
        leaders: {type: array, items: {type: string}}
        members: {type: integer}
        title: {type: string}
        description: {type: string}
        requests: {type: string}
    ListedProjects:
      type: object
      required: [result]
      properties:
        result:
          type: array
          items:
            type: object
            required: [name, title, description, requests]
            properties:
              name: {type: string}
              title: {type: string}
              description: {type: string}
              requests: {type: string}
    Person:
      type: object
      required: [user, name, email, disabled]
      properties:
        user: {type: string}
        name: {type: string}
        email: {type: [string, 'null']}
        disabled: {type: boolean}
        ends: {type: [string, 'null']}
        shell: {type: [string, 'null']}
    Audit:
      type: object
      required: [at, actor, action, detail]
      properties:
        at: {type: string}
        actor: {type: string}
        action: {type: string}
        detail: {type: string}
    Factor:
      type: object
      required: [enrolled]
      properties:
        enrolled: {type: boolean}
        secret: {type: string}
    Codes:
      type: object
      properties:
        recovery_codes: {type: array, items: {type: string}}
        left: {type: integer}
    NewToken:
      type: object
      required: [id, token]
      properties:
        id: {type: integer}
        token: {type: string}
    Share:
      type: object
      required: [owner, user, path, write, works]
      properties:
        owner: {type: string}
        user: {type: string}
        path: {type: string}
        write: {type: boolean}
        works: {type: boolean}
    Enrolment:
      type: object
      required: [row, user, email, name, change]
      properties:
        row: {type: integer}
        user: {type: string}
        email: {type: string}
        name: {type: string}
        change: {type: string}
