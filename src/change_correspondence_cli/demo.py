"""`demo`: the browser app."""

import argparse

from .options import Commands, add_command, add_model_options, pipeline_from


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "demo", "compare photos in the browser", run)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; by default this machine only")
    parser.add_argument("--port", type=int, help="by default the first free one from 7860")
    parser.add_argument("--share", action="store_true", help="also make a public link, through Gradio's servers")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    from change_correspondence.demo.interface import launch

    launch(pipeline_from(args), server_name=args.host, server_port=args.port, share=args.share)
