// Starts `incql lsp` for scripts. All that it knows of the language comes from that server.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const WATCHED = "**/{*.incql,incql.toml,*.csv,*.tsv,*.parquet,*.json,*.jsonl,*.xlsx}";
let client;

async function stop() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.dispose();
}

async function start(watcher) {
  await stop();
  // The folder's settings name the program, and its incql.toml may name plug-ins.
  if (!vscode.workspace.isTrusted) return;
  const command = vscode.workspace.getConfiguration("incql").get("path");
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  client = new LanguageClient(
    "incql",
    "IncQL",
    { command, args: ["lsp"], options: { cwd } },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "incql" })),
      synchronize: { fileEvents: watcher },
    },
  );
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `"${command} lsp" did not start. Install IncQL with its extra "lsp", and set incql.path.`,
    );
  }
}

exports.activate = (context) => {
  const watcher = vscode.workspace.createFileSystemWatcher(WATCHED);
  const restart = () => start(watcher);
  context.subscriptions.push(
    watcher,
    vscode.commands.registerCommand("incql.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("incql.path")) restart();
    }),
  );
  return restart();
};

exports.deactivate = stop;
