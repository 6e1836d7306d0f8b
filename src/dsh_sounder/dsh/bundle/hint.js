// Generated from dsh/hint.py by `python -m tools.generate`. Do not edit.
export const OPERATORS = "A web_search query may hold: after:YYYY-MM-DD before:YYYY-MM-DD site:a.com -site:b.com lang:de filetype:pdf category:news|science|code, and page:2 for more results.";
export const READ = "Set read:true when you expect to need the pages' text: it comes with the results, saving web_fetch.";
export const READ_PARAMETER = {"type": "boolean", "description": "Also read the top pages, and return their passages."};
export const DATE = "Today's date is {date}.";
export const HARMLESS_LISTENERS = ["@deepseek-ai/dsh-tool-jobs", "@deepseek-ai/dsh-workspace-changes", "@deepseek-ai/dsh-session-checkpoint-policy", "@deepseek-ai/dsh-tool-call-timeout-policy"];
export const OFF = ["0", "false", "no", "off"];
