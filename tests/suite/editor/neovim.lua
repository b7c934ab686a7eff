-- Opens view.html, inserts an unguarded listener, waits for its diagnostic, applies the fix and saves.

local function wait_for(description, condition)
  assert(vim.wait(60000, condition, 10), "timed out waiting for " .. description)
end

local function get_errors()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
end

local function run_session()
  dofile(vim.fn.has("nvim-0.11") == 1 and "current.lua" or "older.lua")
  vim.cmd("edit view.html")
  wait_for("the view's notes", function() return #vim.diagnostic.get(0) > 0 end)
  assert(#get_errors() == 0, vim.inspect(get_errors()))

  local line = vim.fn.search("more script")
  local before = "  /* é😀 */ "
  vim.api.nvim_buf_set_lines(0, line - 1, line, true, {
    before .. 'addEventListener("message", (e) => {',
    "    document.title = e.data.title;",
    "  });",
  })
  wait_for("the error", function() return #get_errors() > 0 end)
  local diagnostic = get_errors()[1]
  assert(diagnostic.code == "missing-origin-check", vim.inspect(diagnostic))
  assert(diagnostic.lnum == line - 1 and diagnostic.col == #before, vim.inspect(diagnostic))

  vim.ui.select = function(choices, _, choose) choose(choices[1], 1) end
  vim.api.nvim_win_set_cursor(0, { line, diagnostic.col })
  vim.lsp.buf.code_action()
  wait_for("the error to clear", function() return #get_errors() == 0 end)
  vim.cmd("write")
end

local ok, error_message = pcall(run_session)
if not ok then
  io.stderr:write(error_message, "\n")
  vim.cmd("cquit!")
end
vim.cmd("quitall")
