from crawlscope.cli.main import main

main(prog_name="crawlscope")
